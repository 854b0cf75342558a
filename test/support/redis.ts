import { randomUUID } from 'node:crypto'
import { once, setMaxListeners } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Reply, startRedis } from './redis-server.js'

/**
 * - `down`: connections are cut, and commands do not run.
 * - `slow`: commands wait for `delayMs`, or until the fault changes.
 * - `full`: Redis is out of memory, so it refuses writes.
 * - `garbage`: the reply is a web page, and commands do not run.
 * - `dropped`: commands run, and the connection is cut in place of the reply.
 */
export type Fault = 'down' | 'slow' | 'full' | 'garbage' | 'dropped'

export interface FaultOptions {
  /** How many requests meet the fault, unless it is `full`. Default: all. */
  times?: number
  /** Default: ten minutes. */
  delayMs?: number
}

export interface Upstash {
  url: string
  token: string
  /** Every command received over REST, oldest first. `commands.length = 0` clears it. */
  commands: string[][]
  /** Takes effect at once. */
  fault(mode: Fault | undefined, options?: FaultOptions): void
  /** Runs a command directly, past the log and the faults. */
  redis(...args: unknown[]): Promise<Reply>
  close(): Promise<void>
}

/** Upstash's limit on a request, and on a reply. */
const LIMIT_BYTES = 10 * 1024 * 1024

/** A real `redis-server` behind Upstash's REST protocol for single commands, on loopback. */
export async function startUpstash(): Promise<Upstash> {
  const redis = await startRedis()
  const token = randomUUID()
  const commands: string[][] = []
  let fault = { mode: undefined as Fault | undefined, times: 0, delayMs: 0 }
  let faultChanged = new AbortController()

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const refuse = (status: number, error: string) =>
      response.writeHead(status).end(JSON.stringify({ error }))
    const tooLarge = (bytes: number) =>
      refuse(400, `ERR max request size exceeded. Limit: ${LIMIT_BYTES} bytes, Actual: ${bytes}`)

    const body = await buffer(request)
    if (request.headers.authorization !== `Bearer ${token}`) {
      return refuse(401, 'WRONGPASS invalid or missing auth token')
    }
    if (request.url !== '/') return refuse(404, 'ERR only single commands are served')
    if (body.length > LIMIT_BYTES) return tooLarge(body.length)
    const command: string[] = JSON.parse(body.toString()).map(String)
    commands.push(command)

    const mode = fault.times-- > 0 ? fault.mode : undefined
    if (mode === 'down') return response.destroy()
    if (mode === 'garbage') return response.end('<html>Please sign in to the network.</html>')
    if (mode === 'slow') {
      setMaxListeners(0, faultChanged.signal)
      await sleep(fault.delayMs, undefined, { signal: faultChanged.signal }).catch(() => {})
      if (request.socket.destroyed) return
    }
    const result = await redis.send(...command)
    if (mode === 'dropped') return response.destroy()
    if (result instanceof Error) return refuse(400, result.message)
    const reply = Buffer.from(JSON.stringify({ result }))
    return reply.length > LIMIT_BYTES ? tooLarge(reply.length) : response.end(reply)
  }

  const server = createServer((request, response) => {
    answer(request, response).catch(() => response.destroy())
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    commands,
    fault(mode, { times = Number.POSITIVE_INFINITY, delayMs = 600_000 } = {}) {
      fault = { mode, times, delayMs }
      void redis.send('CONFIG', 'SET', 'maxmemory', mode === 'full' ? 1 : 0)
      faultChanged.abort()
      faultChanged = new AbortController()
    },
    async redis(...args) {
      const reply = await redis.send(...args)
      if (reply instanceof Error) throw reply
      return reply
    },
    async close() {
      server.close().closeAllConnections()
      faultChanged.abort()
      await redis.close()
    },
  }
}
