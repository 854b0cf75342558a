import {
  type CallToolResult,
  type Client,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
} from '@modelcontextprotocol/client'
import * as z from 'zod'
import { messageOf } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import { LIMITS } from '../common/limits.js'
import { type Deadline, withDeadline } from './abort.js'
import type { McpAddress } from './address.js'
import { type McpSession, NO_TIMEOUT, openSession } from './mcp-session.js'
import { upstreamError } from './secrets.js'

/**
 * Each method takes a `timeoutMs` (default: 60,000, connecting included) and a `signal`. It rejects
 * with the signal's reason, or with an `upstream_failed` error that holds no secret.
 */
export interface McpConnection {
  /** Every page of tools, as the server sent them. */
  listTools(options?: Partial<Deadline>): Promise<unknown[]>
  /** The server's whole result. A call that may have reached the tool is never sent again. */
  callTool(name: string, input: JsonObject, options?: Partial<Deadline>): Promise<CallToolResult>
  /** Resolves once the server's processes have ended. */
  close(): Promise<void>
}

const DEFAULT_TIMEOUT_MS = 60_000
const toolPage = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() })

/** A connection to one MCP server. It connects on first use, and again after the server is lost. */
export function createMcpConnection(address: McpAddress): McpConnection {
  const closed = new AbortController()
  /** Every session that has not finished closing. */
  const sessions = new Set<Promise<McpSession>>()
  let current: Promise<McpSession> | undefined

  function connect(timeoutMs: number): Promise<McpSession> {
    // Callers share the handshake, so no caller's own signal ends it.
    const patience = AbortSignal.timeout(Math.max(timeoutMs, DEFAULT_TIMEOUT_MS))
    const opening = openSession(address, AbortSignal.any([closed.signal, patience]))
    sessions.add(opening)
    opening.then(
      ({ client }) => {
        client.onclose = () => drop(opening)
      },
      () => drop(opening),
    )
    return opening
  }

  async function drop(opening: Promise<McpSession>): Promise<void> {
    if (current === opening) current = undefined
    const session = await opening.catch(() => undefined)
    if (session) session.client.onclose = undefined
    await session?.close()
    sessions.delete(opening)
  }

  async function use<T>(
    { timeoutMs = DEFAULT_TIMEOUT_MS, signal }: Partial<Deadline>,
    work: (client: Client, options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    async function attempt(signal: AbortSignal, mayRetry: boolean): Promise<T> {
      closed.signal.throwIfAborted()
      current ??= connect(timeoutMs)
      const opening = current
      const session = await opening
      try {
        return await work(session.client, { signal, timeout: NO_TIMEOUT })
      } catch (error) {
        const expired = sessionExpired(error, session.client)
        if (expired || (error instanceof TypeError && !signal.aborted)) drop(opening)
        if (expired && mayRetry) return attempt(signal, false)
        throw session.explain(error)
      }
    }
    try {
      return await withDeadline({ timeoutMs, signal }, (signal) => attempt(signal, true))
    } catch (error) {
      signal?.throwIfAborted()
      throw upstreamError(describe(error), address.secrets)
    }
  }

  return {
    listTools: (options = {}) => use(options, listEveryPage),
    callTool: (name, input, options = {}) =>
      use(options, (client, request) => client.callTool({ name, arguments: input }, request)),
    async close() {
      closed.abort(new Error('the connection is closed'))
      await Promise.all([...sessions].map(drop))
    },
  }
}

/** The SDK's own listing stops at a few dozen pages, and refuses schemas that a catalog takes. */
async function listEveryPage(client: Client, options: RequestOptions): Promise<unknown[]> {
  const pages: unknown[][] = []
  const cursors = new Set<string>()
  let count = 0
  for (let params = {}; ; ) {
    const page = await client.request({ method: 'tools/list', params }, toolPage, options)
    pages.push(page.tools)
    count += page.tools.length
    if (count > LIMITS.tools) throw new Error(`it lists more than ${LIMITS.tools} tools`)
    const cursor = page.nextCursor
    // An empty cursor is valid, but some servers send one on every page to mean that there is no more.
    if (typeof cursor !== 'string' || (cursor === '' && cursors.has(cursor))) return pages.flat()
    if (cursors.has(cursor)) throw new Error('its pages of tools run in a circle')
    cursors.add(cursor)
    params = { cursor }
  }
}

/** A restarted server has forgotten the session, and turns the request away without running it. */
function sessionExpired(error: unknown, client: Client): boolean {
  if (!(error instanceof SdkHttpError) || client.transport?.sessionId === undefined) return false
  return error.status === 404 || (error.status === 400 && /session/i.test(error.message))
}

function describe(error: unknown): string {
  if (error instanceof ProtocolError) return `it answered with an error: ${error.message}`
  if (error instanceof SdkHttpError) return `it answered HTTP ${error.status}`
  const unreachable = error instanceof Error && error.cause instanceof TypeError
  return messageOf(unreachable ? error.cause : error)
}
