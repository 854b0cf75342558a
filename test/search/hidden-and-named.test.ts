import { describe, expect, it } from 'vitest'
import { createToolbox, defineTool } from '../../src/agent/index.js'
import { createApi, createMemoryStore } from '../../src/index.js'
import { inProcess, textOf } from '../mcp/client.js'
import { clientOf } from '../support/api.js'
import { model, namesOf, OFFICE_TOOLS, searchOver, tool } from '../support/search.js'

it.each(['onnx', 'table'])(
  'gives the same scores whatever is hidden, with the %s encoder',
  async (encoder) => {
    const hidden = Array.from({ length: 20 }, (_, i) =>
      tool(`refund_card_payment_${i}`, 'Send an email about a card payment. '.repeat(5), {
        scopes: ['finance'],
      }),
    )
    const [alone, beside] = await Promise.all(
      [OFFICE_TOOLS, [...OFFICE_TOOLS, ...hidden]].map((it) => searchOver(it, { encoder })),
    )
    for (const query of [
      'refund a card payment',
      'email the customer, and then list their invoices',
    ]) {
      const { snapshot, ...expected } = await alone.search({ query, explain: true })
      expect(await beside.search({ query, explain: true })).toMatchObject(expected)
    }
  },
)

describe('a query of names', async () => {
  const search = await searchOver([...OFFICE_TOOLS, tool('wipe_disk', '', { scopes: ['admin'] })])

  it('is read whole after select:', async () => {
    const reply = await search.search('select:send_email,get_forecast, nothing')
    expect(namesOf(reply).slice(0, 2)).toEqual(['mail__send_email', 'weather__get_forecast'])
    expect(reply.missing).toEqual(['nothing'])
  })

  it('names what did not fit, and what no visible tool is called', async () => {
    const query = 'send_email no_such_tool get_forecast wipe_disk create_event list_invoices'
    expect(await search.search({ query, limit: 2, exclude: ['list_invoices'] })).toMatchObject({
      tools: [{ name: 'mail__send_email' }, { name: 'weather__get_forecast' }],
      missing: ['no_such_tool', 'wipe_disk'],
      omitted: ['calendar__create_event'],
    })
    expect(await search.search('send an email with node.js')).not.toHaveProperty('missing')
  })

  it('reads a list in quotes, and is not sure of tools that are only near a name', async () => {
    expect((await search.search('`send_email`, `list-orgs`')).missing).toEqual(['list-orgs'])
    expect(await search.search('select:send_emails_now')).toMatchObject({
      match: 'weak',
      missing: ['send_emails_now'],
    })
  })

  it('tells the model over MCP, which may write its limit as text', async () => {
    const host = await inProcess(
      createApi({ tools: OFFICE_TOOLS, model, store: createMemoryStore(), keyless: {} }),
    )
    expect(
      (await host.search('send_email, get_forecast, no_such_tool', { limit: '1' })).note,
    ).toMatch(/No tool is named no_such_tool.*room: weather__get_forecast/)
  })
})

describe('an access check that throws', () => {
  const canAccess = () => Promise.reject(new Error('The directory is down.'))

  it('denies, is reported once a request, and does not read as "no tool fits"', async () => {
    const errors = []
    const api = createApi({
      tools: OFFICE_TOOLS,
      model,
      store: createMemoryStore(),
      keyless: {},
      canAccess,
      onError: (it) => errors.push(it.message),
    })
    expect((await clientOf(api)('POST /v1/search', { query: 'send an email' })).body).toMatchObject(
      {
        tools: [],
        degraded: ['access_check_failed'],
        hint: expect.stringContaining('not known whether a tool fits'),
      },
    )
    expect(errors).toEqual(['The directory is down.'])
    expect(textOf(await (await inProcess(api)).use('search_tools', { query: 'email' }))).toContain(
      'unavailable',
    )
  })

  it('does the same in a toolbox', async () => {
    const tools = [defineTool({ name: 'send_email', description: 'Send an email.', run() {} })]
    const toolbox = await createToolbox({
      tools,
      search: await searchOver(tools),
      canAccess,
      onError() {},
    })
    const { answers } = await toolbox.run([
      { id: 'c', name: 'search_tools', arguments: { query: 'send an email' } },
    ])
    expect(answers[0].text).toContain('Tool search is unavailable')
  })
})

it('ends a page of tools at a size that Lambda can send', async () => {
  const inputSchema = { properties: { a: { enum: ['"'.repeat(200_000)] } } }
  const search = await searchOver(
    Array.from({ length: 20 }, (_, i) => tool(`t${i}`, '', { inputSchema })),
  )
  const names = []
  for (let page = { nextCursor: '' }; page.nextCursor !== undefined; names.push(...namesOf(page))) {
    page = await search.listTools({ detail: 'full', cursor: page.nextCursor })
    expect(JSON.stringify(JSON.stringify(page)).length).toBeLessThan(6e6)
  }
  expect(new Set(names).size).toBe(20)
})

it('gives providers no nested choice, and no pattern that they cannot read', async () => {
  const properties = {
    a: {
      anyOf: [
        { anyOf: [{ type: 'string', pattern: '^\\p{L}+$' }, { type: 'null' }], description: 'A.' },
        { type: 'null' },
      ],
    },
    b: { pattern: '^[a-z[\\]]+$' },
    c: { pattern: '^[a-z\\[]+\\d$' },
  }
  const search = await searchOver([tool('t', '', { inputSchema: { properties } })])
  const read = async (format) =>
    (await search.loadTools({ names: ['t'], format })).tools[0].definition
  expect((await read('openai-responses')).parameters.properties).toEqual({
    a: { anyOf: [{ type: 'string' }, { type: 'null' }], description: 'A.' },
    b: {},
    c: properties.c,
  })
  expect((await read('mcp')).inputSchema.properties).toEqual(properties)
})
