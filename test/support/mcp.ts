import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync, renameSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { getRequestListener } from '@hono/node-server'
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { createServer as createEverything } from '@modelcontextprotocol/server-everything/dist/server/index.js'
import { expect, onTestFinished, vi } from 'vitest'
import { folderWith } from './files.js'

const PACKAGES = join(import.meta.dirname, '../../node_modules/@modelcontextprotocol')

/** One of the reference servers from npm: `everything`, `filesystem` or `memory`. */
export const referenceServer = (name, ...args) => ({
  command: process.execPath,
  args: [join(PACKAGES, `server-${name}/dist/index.js`), ...args],
})

/** Serves a Node request handler on loopback, until the test ends. */
export async function serveOnLoopback(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const stop = () => server.close().closeAllConnections()
  onTestFinished(stop)
  return { url: `http://127.0.0.1:${server.address().port}`, stop }
}

/** The `everything` server over streamable HTTP at `/mcp`, and over SSE at `/sse`. */
export async function everythingOverHttp() {
  const sessions = new Map()
  const headers = []
  const start = (transport) => {
    const { server, cleanup } = createEverything()
    onTestFinished(() => cleanup(transport.sessionId))
    return server.connect(transport)
  }
  const served = await serveOnLoopback(async (request, response) => {
    headers.push(request.headers)
    const { pathname, searchParams } = new URL(request.url, 'http://localhost')
    const id = request.headers['mcp-session-id'] ?? searchParams.get('sessionId')
    if (pathname === '/sse' && request.method === 'GET') {
      const transport = new SSEServerTransport('/messages', response)
      sessions.set(transport.sessionId, transport)
      return start(transport)
    }
    if (pathname === '/messages') return sessions.get(id).handlePostMessage(request, response)
    if (pathname !== '/mcp' || (id && !sessions.has(id))) return response.writeHead(404).end()
    if (id) return sessions.get(id).handleRequest(request, response)
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    })
    await start(transport)
    await transport.handleRequest(request, response)
  })
  return { ...served, sessions, headers }
}

/** A server that speaks only the 2026 revision, with the one tool `ping`. */
export function modernOverHttp() {
  const handler = createMcpHandler(
    () => {
      const server = new McpServer({ name: 'modern', version: '1' })
      server.registerTool('ping', { description: 'Answer.' }, () => ({
        content: [{ type: 'text', text: 'pong' }],
      }))
      return server
    },
    { legacy: 'reject' },
  )
  return serveOnLoopback(getRequestListener(handler.fetch, { overrideGlobalObjects: false }))
}

/**
 * A stdio server that misbehaves to order. `answer` is the source of a function from a request to
 * its result; while it returns nothing, the server stays silent.
 */
export function scriptedServer(answer, { setUp = '', hello = {} } = {}) {
  const folder = folderWith({
    'server.cjs': `
      require('node:fs').appendFileSync(__dirname + '/pids', process.pid + '\\n')
      ${setUp}
      const hello = { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' }, ...${JSON.stringify(hello)} }
      require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
        const { id, method, params = {} } = JSON.parse(line)
        if (id === undefined) return
        const result = method === 'initialize' ? hello : (${answer})({ method, ...params })
        if (result) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }))
      })`,
    pids: '',
  })
  const pids = () =>
    readFileSync(join(folder, 'pids'), 'utf8').split('\n').filter(Boolean).map(Number)
  return { address: { command: process.execPath, args: [join(folder, 'server.cjs')] }, pids }
}

/** A silent server that ignores the end of its input and SIGTERM, behind a launcher such as `npx`. */
export function stubbornServer() {
  const { address, pids } = scriptedServer('() => undefined', {
    setUp: "process.on('SIGTERM', () => {}); setTimeout(() => {}, 120_000)",
  })
  const launch = `require('node:child_process').spawn(process.execPath, process.argv.slice(1), { stdio: 'inherit' })`
  const started = () => vi.waitFor(() => expect(pids()).toHaveLength(1), { timeout: 30_000 })
  return { address: { ...address, args: ['-e', launch, ...address.args] }, pids, started }
}

export const allEnded = (pids) =>
  vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), { timeout: 10_000 })

function isRunning(pid) {
  try {
    process.kill(pid, 0)
    // In a container with no init, nothing collects an ended orphan.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

/** A stdio server whose tools the test can change. `set` resolves once every process of it has said so. */
export function changingServer(tools) {
  const file = join(
    folderWith({
      'tools.json': { tools, version: 0 },
      'tools.json.log': '',
      'tools.json.seen': '',
    }),
    'tools.json',
  )
  const linesOf = (path) => readFileSync(path, 'utf8').split('\n').filter(Boolean)
  const seen = () => new Map(linesOf(`${file}.seen`).map((line) => line.split(' ').map(Number)))
  let version = 0
  return {
    address: {
      command: process.execPath,
      args: [join(import.meta.dirname, 'changing-server.mjs'), file],
    },
    calls: () => linesOf(`${file}.log`).map((line) => JSON.parse(line)),
    running: () => [...seen().keys()].filter(isRunning),
    async set(tools, more) {
      writeFileSync(`${file}.next`, JSON.stringify({ tools, version: ++version, ...more }))
      renameSync(`${file}.next`, file)
      const behind = () => [...seen()].filter(([pid, at]) => at < version && isRunning(pid))
      await vi.waitFor(() => expect(behind()).toEqual([]), { timeout: 30_000, interval: 5 })
      // The notices are in their pipes, and this process has yet to read its own.
      await new Promise((resolve) => setTimeout(resolve, 20))
    },
  }
}
