import { isDeepStrictEqual } from 'node:util'
import {
  type CallToolResult,
  type Client,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkHttpError,
  UnauthorizedError,
} from '@modelcontextprotocol/client'
import * as z from 'zod'
import {
  type Deadline,
  LONGEST_TIMER_MS,
  timeoutSignal,
  untilAborted,
  withDeadline,
} from '../../common/deadline.js'
import { ToolsiftError } from '../../common/errors.js'
import type { JsonObject } from '../../common/json.js'
import { canonicalJson } from '../../common/json.js'

import type { McpAddress } from '../resolve.js'
import { hideSecrets, upstreamError } from '../secrets.js'
import type { ToolList } from './requests.js'
import { entriesNamed, listEveryPage, sendCall } from './requests.js'
import { type McpSession, openSession } from './session.js'
import { untagText } from './wire.js'

/**
 * Each method takes a `timeoutMs` (default: 60,000, connecting included) and a `signal`. It rejects
 * with the signal's reason, or with an `upstream_failed` error that holds no secret.
 */
export interface McpConnection {
  /** Asks for the tools now. */
  listTools(options?: Partial<Deadline>): Promise<ToolList>
  /** The tools as this very session lists them. It is the same object for as long as they are the same. */
  currentTools(options?: Partial<Deadline>): Promise<ToolList>
  /**
   * The server's whole result. A call that may have reached the tool is never sent again.
   * With `judgedBy`, it is not sent at all if the tool's guards have changed since that list.
   */
  callTool(
    name: string,
    input: JsonObject,
    options?: Partial<Deadline> & { judgedBy?: ToolList },
  ): Promise<CallToolResult>
  /** Resolves once the server's processes have ended. */
  close(): Promise<void>
}

export interface ConnectionOptions {
  /** How long a server that left a request unanswered may ignore a ping. */
  hungAfterMs?: number
  /** Hears the server say that its tools have changed. */
  onToolsChanged?(): void
}

/** A list that a session has given, or is about to. */
interface Listed {
  list: Promise<ToolList>
  askedAt: number
}

const DEFAULT_TIMEOUT_MS = 60_000
/** Over HTTP, a server may have no way to announce a change, so its list is trusted only this long. */
const HTTP_LIST_MS = 10_000
/** A server may announce a change with every list that it gives. */
const LIST_ATTEMPTS = 3
const PROBE_MS = 2000
const SESSION_GONE =
  /session( id)? (is |was |has )?(not found|expired|invalid|terminated)|(invalid|unknown|expired|no valid) session/i

/** A connection to one MCP server. It connects on first use, and again after the server is lost. */
export function createMcpConnection(
  address: McpAddress,
  { hungAfterMs = DEFAULT_TIMEOUT_MS, onToolsChanged }: ConnectionOptions = {},
): McpConnection {
  const closed = new AbortController()
  /** Every session that has not finished closing. */
  const sessions = new Set<Promise<McpSession>>()
  const requests = new Set<Promise<unknown>>()
  let current: Promise<McpSession> | undefined
  let probing = false
  const listed = new WeakMap<Client, Listed>()
  let lastList: ToolList | undefined

  function connect(timeoutMs: number): Promise<McpSession> {
    // Callers share the handshake, so no caller's own signal ends it.
    const patience = timeoutSignal(Math.max(timeoutMs, DEFAULT_TIMEOUT_MS), closed.signal)
    const opening = openSession(address, patience)
    sessions.add(opening)
    opening.then(
      ({ client }) => {
        client.onclose = () => drop(opening)
        client.setNotificationHandler('notifications/tools/list_changed', () => {
          listed.delete(client)
          onToolsChanged?.()
        })
        // A 2026 server sends notices only to a client that has asked for them.
        const mayChange = client.getServerCapabilities()?.tools?.listChanged
        if (onToolsChanged && mayChange && client.getProtocolEra() === 'modern')
          client.listen({ toolsListChanged: true }).catch(() => {})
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

  async function toolsOf(client: Client, timeoutMs: number): Promise<ToolList> {
    for (let attempt = 1; ; attempt++) {
      const age = Date.now() - (listed.get(client)?.askedAt ?? 0)
      if (!listed.has(client) || ('url' in address && age > HTTP_LIST_MS)) {
        // Callers share the answer, so no caller's own signal ends it.
        const list = listEveryPage(client, { timeout: timeoutMs }).then((fresh) => {
          if (!isDeepStrictEqual(fresh, lastList)) lastList = fresh
          return lastList!
        })
        list.catch(() => listed.get(client)?.list === list && listed.delete(client))
        listed.set(client, { list, askedAt: Date.now() })
      }
      const asked = listed.get(client)!
      const list = await asked.list
      if (listed.has(client) || attempt === LIST_ATTEMPTS) return list
    }
  }

  async function use<T>(
    { timeoutMs = DEFAULT_TIMEOUT_MS, signal }: Partial<Deadline>,
    work: (client: Client, options: RequestOptions, tools: () => Promise<ToolList>) => Promise<T>,
    { isRepeatable = false } = {},
  ): Promise<T> {
    async function attempt(signal: AbortSignal, mayRetry: boolean): Promise<T> {
      closed.signal.throwIfAborted()
      current ??= connect(timeoutMs)
      const opening = current
      const session = await opening
      const { client } = session
      const tools = () => untilAborted(toolsOf(client, timeoutMs), signal)
      const request = work(client, { signal, timeout: LONGEST_TIMER_MS }, tools)
      requests.add(request)
      try {
        return await request.finally(() => requests.delete(request))
      } catch (error) {
        if (signal.aborted && !probing) dropIfHung(opening, session)
        const wasTurnedAway = sessionExpired(error, client)
        const isLost = wasTurnedAway || (!signal.aborted && (await hasLostSession(client, error)))
        // A connection that was kept alive may have been dropped meanwhile, as while a Lambda is frozen.
        const isGone = isLost || (error instanceof TypeError && !signal.aborted)
        if (isGone) drop(opening)
        if (mayRetry && (wasTurnedAway || (isGone && isRepeatable))) return attempt(signal, false)
        throw session.explain(error)
      }
    }
    try {
      return await withDeadline({ timeoutMs, signal }, (signal) => attempt(signal, true))
    } catch (error) {
      signal?.throwIfAborted()
      throw failureOf(error, address)
    }
  }

  return {
    listTools: (options = {}) => use(options, listEveryPage, { isRepeatable: true }),
    currentTools: (options = {}) => use(options, (_, __, tools) => tools(), { isRepeatable: true }),
    callTool: (name, input, { judgedBy, ...options } = {}) =>
      use(options, async (client, request, tools) => {
        const list = judgedBy && (await tools())
        if (list && list !== judgedBy && guardsIn(list, name) !== guardsIn(judgedBy, name))
          throw new Error('the tool has just changed, so the call was not sent. Call it again')
        return sendCall(client, name, input, list && entriesNamed(list, name)[0], request)
      }),
    async close() {
      closed.abort(new Error('the connection is closed'))
      await Promise.all([...sessions].map(drop))
    },
  }
}

/** A restarted server has forgotten the session, and turns the request away without running it. */
function sessionExpired(error: unknown, client: Client): boolean {
  if (!(error instanceof SdkHttpError) || client.transport?.sessionId === undefined) return false
  return error.status === 404 || (error.status === 400 && /session/i.test(error.message))
}

/**
 * Some servers report a forgotten session as an ordinary error, which could as well be the tool's.
 * One that says so, or then refuses to list the tools that it listed before, has lost the session.
 */
async function hasLostSession(client: Client, error: unknown): Promise<boolean> {
  if (client.transport?.sessionId === undefined) return false
  if (error instanceof ProtocolError && SESSION_GONE.test(error.message)) return true
  return client
    .request({ method: 'tools/list', params: {} }, z.unknown(), { timeout: PROBE_MS })
    .then(
      () => false,
      (refusal: unknown) => !(refusal instanceof SdkError) || sessionExpired(refusal, client),
    )
}

/** All that a server says of a tool that bears on who may call it, and how freely. */
function guardsIn(list: ToolList, name: string): string {
  const keys = ['annotations', 'approval', 'scopes', 'category', 'tags']
  return canonicalJson(entriesNamed(list, name).map((tool) => keys.map((key) => tool[key])))
}

/** Any answer will do, an error too. The 2026 revision has no `ping`. */
async function ping(client: Client, signal: AbortSignal): Promise<void> {
  const method = client.getProtocolEra() === 'modern' ? 'discover' : 'ping'
  await client[method]({ signal, timeout: LONGEST_TIMER_MS }).catch(() => {})
}

function failureOf(error: unknown, address: McpAddress): ToolsiftError {
  const { secrets = new Map() } = address
  const isRefused =
    error instanceof UnauthorizedError || (error instanceof SdkHttpError && error.status === 401)
  if (isRefused && 'url' in address && address.bearer) return upstreamError(address.bearer.refusal)
  if (error instanceof ProtocolError) {
    // The error is kept whole, since it may tell a model how to correct its call.
    const data = error.data === undefined ? '' : `\n${untagText(JSON.stringify(error.data))}`
    const message = `it answered with an error: ${error.message}${data}`
    return new ToolsiftError('upstream_failed', hideSecrets(message, secrets))
  }
  if (error instanceof SdkHttpError) return upstreamError(`it answered HTTP ${error.status}`)
  const unreachable = error instanceof Error && error.cause instanceof TypeError
  return upstreamError(unreachable ? error.cause : error, secrets)
}
