// An MCP server over stdio whose tools are in a file. It announces each change to that file, and
// writes each call to a log, with the tool as it was listed at that moment.
import { appendFileSync, readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const [file] = process.argv.slice(2)
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
let text = readFileSync(file, 'utf8')
let note = ''

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) return
  const { tools, isBroken } = JSON.parse(text)
  if (method === 'initialize') {
    const capabilities = { tools: { listChanged: true } }
    return send({
      id,
      result: {
        protocolVersion: '2025-06-18',
        capabilities,
        serverInfo: { name: 's', version: '1' },
      },
    })
  }
  if (method !== 'tools/call')
    return send(
      isBroken ? { id, error: { code: -32603, message: 'broken' } } : { id, result: { tools } },
    )
  const { keep, waitMs = 0 } = params.arguments
  appendFileSync(
    `${file}.log`,
    `${JSON.stringify({ ...params, listed: tools.filter((it) => it.name === params.name) })}\n`,
  )
  note = keep ?? note
  await new Promise((resolve) => setTimeout(resolve, waitMs))
  send({
    id,
    result: { content: [{ type: 'text', text: JSON.stringify({ note, pid: process.pid }) }] },
  })
})

// Once a server's own file holds the new text, its notice is in the pipe ahead of any later reply.
const acknowledge = () =>
  appendFileSync(`${file}.seen`, `${process.pid} ${JSON.parse(text).version}\n`)
acknowledge()
setInterval(() => {
  const next = readFileSync(file, 'utf8')
  if (next === text) return
  text = next
  send({ method: 'notifications/tools/list_changed' })
  acknowledge()
}, 5).unref()
