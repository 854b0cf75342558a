import {
  type CallToolResult,
  type Client,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
} from '@modelcontextprotocol/client'
import * as z from 'zod'
import { type Deadline, LONGEST_TIMER_MS, withDeadline } from '../../common/deadline.js'
import { ToolsiftError } from '../../common/errors.js'
import type { JsonObject } from '../../common/json.js'
import { LIMITS } from '../../common/limits.js'
import type { McpAddress } from '../resolve.js'
import { redactor, type Secrets, upstreamError } from '../secrets.js'
import { type McpSession, openSession } from './session.js'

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

/**
 * A connection to one MCP server. It connects on first use, and again after the server is lost.
 *
 * @param hungAfterMs How long a server that left a request unanswered may ignore a ping.
 */
export function createMcpConnection(
  address: McpAddress,
  hungAfterMs = DEFAULT_TIMEOUT_MS,
): McpConnection {
  const closed = new AbortController()
  /** Every session that has not finished closing. */
  const sessions = new Set<Promise<McpSession>>()
  const requests = new Set<Promise<unknown>>()
  let current: Promise<McpSession> | undefined
  let probing = false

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

  async function dropIfHung(opening: Promise<McpSession>, { client }: McpSession): Promise<void> {
    probing = true
    // A server that does one thing at a time may be at work for another caller.
    await Promise.allSettled(requests)
    const deadline = { timeoutMs: hungAfterMs, signal: closed.signal }
    await withDeadline(deadline, (signal) => ping(client, signal)).catch(() => drop(opening))
    probing = false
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
      const request = work(session.client, { signal, timeout: LONGEST_TIMER_MS })
      requests.add(request)
      try {
        return await request.finally(() => requests.delete(request))
      } catch (error) {
        if (signal.aborted && !probing) dropIfHung(opening, session)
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
      throw failureOf(error, address.secrets)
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

/** Any answer will do, an error too. The 2026 revision has no `ping`. */
async function ping(client: Client, signal: AbortSignal): Promise<void> {
  const method = client.getProtocolEra() === 'modern' ? 'discover' : 'ping'
  await client[method]({ signal, timeout: LONGEST_TIMER_MS }).catch(() => {})
}

function failureOf(error: unknown, secrets: Secrets = new Map()): ToolsiftError {
  if (error instanceof ProtocolError) {
    // The error is kept whole, since it may tell a model how to correct its call.
    const data = error.data === undefined ? '' : `\n${JSON.stringify(error.data)}`
    const message = `it answered with an error: ${error.message}${data}`
    return new ToolsiftError('upstream_failed', redactor(secrets)(message))
  }
  if (error instanceof SdkHttpError) return upstreamError(`it answered HTTP ${error.status}`)
  const unreachable = error instanceof Error && error.cause instanceof TypeError
  return upstreamError(unreachable ? error.cause : error, secrets)
}
