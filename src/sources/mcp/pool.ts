import { ToolsiftError } from '../../common/errors.js'
import type { McpAddress } from '../resolve.js'
import type { McpConnection } from './connection.js'

const MOST_HTTP_SESSIONS = 256

/** Whose connection to which server. */
export interface Lease {
  source: string
  address: McpAddress
  /** A server may keep state for a session, such as an open page. Undefined for the shared one. */
  callerId: string | undefined
}

interface Pooled extends Lease {
  connection: McpConnection
  /** Resolves once the connection whose place it took has ended. */
  room?: Promise<void>
  calls: Set<Promise<unknown>>
}

type Work<T> = (connection: McpConnection) => Promise<T>

/** Connections to MCP servers, one for each source, address and caller, made on first use. */
export function createConnections(maxProcesses: number, onToolsChanged: (source: string) => void) {
  /** The longest unused comes first. */
  const pool = new Map<string, Pooled>()
  const open = new Set<McpConnection>()
  let closed = false

  async function retire(key: string): Promise<void> {
    const { connection, calls } = pool.get(key)!
    pool.delete(key)
    await Promise.allSettled(calls)
    await connection.close()
    open.delete(connection)
  }

  function makeRoom(address: McpAddress): Promise<void> | undefined {
    const isProcess = 'command' in address
    const alike = [...pool].filter(([, it]) => 'command' in it.address === isProcess)
    if (alike.length < (isProcess ? maxProcesses : MOST_HTTP_SESSIONS)) return undefined
    const idle = alike.find(([, { calls }]) => calls.size === 0)
    if (idle) return retire(idle[0])
    const message = `all ${alike.length} server ${isProcess ? 'processes' : 'sessions'} are busy, so the call was not sent. Try again shortly`
    throw new ToolsiftError('upstream_failed', message)
  }

  function run<T>({ connection, room, calls }: Pooled, work: Work<T>): Promise<T> {
    const call = room ? room.then(() => work(connection)) : work(connection)
    calls.add(call)
    return call.finally(() => calls.delete(call))
  }

  return {
    async use<T>(lease: Lease, work: Work<T>): Promise<T> {
      const { createMcpConnection } = await import('./connection.js')
      if (closed) throw new Error('The upstream has been closed.')
      const { source, address, callerId } = lease
      const key = JSON.stringify([
        source,
        { ...address, bearer: 'url' in address && address.bearer?.kind },
        callerId,
      ])
      const pooled = pool.get(key) ?? {
        ...lease,
        room: makeRoom(address),
        connection: createMcpConnection(address, { onToolsChanged: () => onToolsChanged(source) }),
        calls: new Set(),
      }
      pool.delete(key)
      pool.set(key, pooled)
      open.add(pooled.connection)
      return run(pooled, work)
    },

    /** Uses the source's shared connection, if it has one already. */
    useShared<T>(source: string, work: Work<T>): Promise<T> | undefined {
      const shared = [...pool.values()].find(
        (it) => it.source === source && it.callerId === undefined,
      )
      return shared && run(shared, work)
    },

    /** Closes every other source's connections, once their calls have ended. */
    keepOnly(sources: ReadonlySet<string>): void {
      for (const [key, { source }] of [...pool]) if (!sources.has(source)) retire(key)
    },

    /** Does not wait for calls. */
    async close(): Promise<void> {
      closed = true
      await Promise.all([...open].map((connection) => connection.close()))
    },
  }
}
