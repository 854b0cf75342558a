import { expect, it } from 'vitest'
import { callTools } from '../../src/mcp/call-tools.js'
import { answerOverHttp } from '../../src/mcp/server.js'
import { createMemoryStore } from '../../src/store/memory-store.js'

const YES = { approval: { action: 'accept', content: { approve: true } } }

/** A client that repeats calls by hand, to a tool that needs approval. */
function setUp() {
  const ran = []
  const run = (args) => ({ content: [{ type: 'text', text: `run ${ran.push(args)}` }] })
  const find = async (name) => ({ name, inputSchema: {}, approval: true, run })
  const endpoint = { tools: callTools({ find, questions: createMemoryStore() }) }
  async function call(args, more = {}, id = 'first key') {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } },
    }
    const params = {
      name: 'call_tool',
      arguments: { name: 'pay', arguments: args },
      _meta,
      ...more,
    }
    const request = new Request('http://localhost/mcp', {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        'mcp-protocol-version': '2026-07-28',
        'mcp-method': 'tools/call',
        'mcp-name': 'call_tool',
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
    })
    return (
      await (
        await answerOverHttp(endpoint, {
          request,
          caller: { id, scopes: [] },
          auditApart: () => () => {},
        })
      ).json()
    ).result
  }
  const approval = async (args) => ({
    requestState: (await call(args)).requestState,
    inputResponses: YES,
  })
  return { ran, call, approval }
}

it('takes an approval for one call', async () => {
  const { ran, call, approval } = setUp()
  const approved = await approval({ cents: 5 })
  await call({ cents: 5 }, approved)
  expect((await call({ cents: 5 }, approved)).resultType).toBe('input_required')
  expect(ran).toEqual([{ cents: 5 }])
})

it('asks again if the arguments or the caller changed, or nothing was asked', async () => {
  const { ran, call, approval } = setUp()
  const results = [
    await call({ cents: 500 }, await approval({ cents: 5 })),
    await call({ cents: 5 }, await approval({ cents: 5 }), 'second key'),
    await call({ cents: 5 }, { inputResponses: YES }),
  ]
  for (const { resultType } of results) expect(resultType).toBe('input_required')
  expect(ran).toEqual([])
})
