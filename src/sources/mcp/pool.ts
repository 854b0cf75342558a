import { LRUCache } from 'lru-cache'
import type { McpAddress } from '../resolve.js'
import type { McpConnection } from './connection.js'

/** A source whose headers depend on the caller has a connection for each. */
const CONNECTIONS_KEPT = 256

interface Pooled {
  source: string
  connection: McpConnection
  calls: Set<Promise<unknown>>
}

/** Connections to MCP servers, one for each source and address, made on first use. */
export function createConnections() {
  const open = new Set<McpConnection>()
  const pool = new LRUCache<string, Pooled>({
    max: CONNECTIONS_KEPT,
    async dispose({ connection, calls }) {
      await Promise.allSettled(calls)
      await connection.close()
      open.delete(connection)
    },
  })
  let closed = false

  return {
    async use<T>(
      source: string,
      address: McpAddress,
      work: (connection: McpConnection) => Promise<T>,
    ): Promise<T> {
      const { createMcpConnection } = await import('./connection.js')
      if (closed) throw new Error('The upstream has been closed.')
      const key = JSON.stringify([source, address])
      const pooled = pool.get(key) ?? {
        source,
        connection: createMcpConnection(address),
        calls: new Set(),
      }
      pool.set(key, pooled)
      open.add(pooled.connection)
      const call = work(pooled.connection)
      pooled.calls.add(call)
      return call.finally(() => pooled.calls.delete(call))
    },

    /** Closes every other source's connections, once their calls have ended. */
    keepOnly(sources: ReadonlySet<string>): void {
      for (const [key, { source }] of [...pool]) if (!sources.has(source)) pool.delete(key)
    },

    /** Does not wait for calls. */
    async close(): Promise<void> {
      closed = true
      await Promise.all([...open].map((connection) => connection.close()))
    },
  }
}
