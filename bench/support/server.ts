import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { Agent, type IncomingMessage, request } from 'node:http'
import { text } from 'node:stream/consumers'
import { BIN } from './paths.js'

export type Server = Awaited<ReturnType<typeof startServer>>

const TIMEOUT_MS = 30_000

/** Runs a Node program that prints its loopback address, and talks to it over kept connections. */
export async function startServer(args: string[]) {
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] })
  const ended = once(child, 'exit')
  const [greeting] = await Promise.race([once(child.stdout, 'data'), ended])
  const url = String(greeting).match(/http:\/\/127\.0\.0\.1:\d+/)?.[0]
  if (!url) {
    child.kill()
    throw new Error(`The server did not start: ${greeting}`)
  }
  const agent = new Agent({ keepAlive: true })

  return {
    url,
    pid: child.pid!,
    /** A POST if there is a body. It uses `node:http`, since `fetch` adds more than the server does. */
    async send(path: string, body?: object, more: Record<string, string> = {}) {
      const headers = { 'content-type': 'application/json', ...more }
      const sent = request(url + path, { method: body ? 'POST' : 'GET', agent, headers })
      sent.setTimeout(TIMEOUT_MS, () => sent.destroy(new Error(`${path} timed out.`)))
      sent.end(body && JSON.stringify(body))
      const [response] = (await once(sent, 'response')) as [IncomingMessage]
      const reply = await text(response)
      if (response.statusCode === 200) return reply
      throw new Error(`${path} gave ${response.statusCode}: ${reply}`)
    },
    stop() {
      agent.destroy()
      child.kill()
      return ended
    },
  }
}

export const startToolsift = (...flags: string[]) =>
  startServer([BIN, 'serve', '--no-config', '--port', '0', ...flags])

/** One `search_tools` call through `POST /mcp`. */
export async function searchOverMcp(server: Server, query: string, headers = {}): Promise<string> {
  const params = { name: 'search_tools', arguments: { query } }
  const reply = await server.send(
    '/mcp',
    { jsonrpc: '2.0', id: 1, method: 'tools/call', params },
    { accept: 'application/json, text/event-stream', ...headers },
  )
  if (reply.includes('"result":') && !reply.includes('"isError":true')) return reply
  throw new Error(`/mcp gave: ${reply}`)
}
