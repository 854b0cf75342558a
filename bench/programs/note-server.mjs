// An MCP server whose one tool swaps a session's note for another, and gives both back. It speaks
// over stdio, or with `--http` prints its address and also answers any GET, as an API.
import { createServer } from 'node:http'
import { createInterface } from 'node:readline'
import { json } from 'node:stream/consumers'

const notes = new Map()

function answer({ id, method, params }, session) {
  const results = {
    initialize: () => ({
      protocolVersion: '2025-06-18',
      capabilities: { tools: {} },
      serverInfo: { name: 'notes', version: '1' },
    }),
    'tools/list': () => ({
      tools: [
        { name: 'swap', inputSchema: { type: 'object', properties: { note: { type: 'string' } } } },
      ],
    }),
    'tools/call'() {
      const text = JSON.stringify({ before: notes.get(session), now: params.arguments.note })
      notes.set(session, params.arguments.note)
      return { content: [{ type: 'text', text }] }
    },
  }
  const outcome = results[method]
    ? { result: results[method]() }
    : { error: { code: -32601, message: 'No such method.' } }
  return JSON.stringify({ jsonrpc: '2.0', id, ...outcome })
}

if (process.argv[2] === '--http') {
  const server = createServer(async (request, response) => {
    const session = request.headers['mcp-session-id'] ?? crypto.randomUUID()
    if (request.method === 'DELETE') notes.delete(session)
    if (request.method !== 'POST')
      return response.writeHead(request.url === '/ping' ? 200 : 405).end('pong')
    const message = await json(request)
    if (message.id === undefined) return response.writeHead(202).end()
    const headers = {
      'content-type': 'application/json',
      ...(message.method === 'initialize' && { 'mcp-session-id': session }),
    }
    return response.writeHead(200, headers).end(answer(message, session))
  })
  server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
} else {
  createInterface({ input: process.stdin }).on('line', (line) => {
    const message = JSON.parse(line)
    if (message.id !== undefined) console.log(answer(message))
  })
}
