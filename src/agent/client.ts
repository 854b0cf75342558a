import type { Caller } from '../access/caller.js'
import { timeoutSignal } from '../common/deadline.js'
import { type ErrorCode, messageOf, ToolsiftError } from '../common/errors.js'
import type { CallReply } from '../schema/replies.js'
import type { AccessRequest, CallRequest, ListRequest } from '../schema/requests.js'
import type { ExplainingSearch } from '../search/service.js'
import type { Format } from '../tool/formats.js'

export { ToolsiftError }

export interface ClientOptions {
  /** Where the API is, without `/v1`. */
  url: string | URL
  /** An API key or a JWT, or a function that gives a fresh one. Default: none. */
  apiKey?: string | (() => string | Promise<string>)
  /** For a request with all its retries. Default: 10,000. */
  timeoutMs?: number
  /** For `callTool`, which is never retried. Default: 60,000. */
  callTimeoutMs?: number
  /** After a network failure, a 429, 502, 503 or 504. Default: 2. */
  retries?: number
  /** Default: the global one. */
  fetch?: typeof fetch
}

export interface Client extends ExplainingSearch {
  /** Runs a tool, where the server runs them. If the answer is lost, the call may still have taken effect. */
  callTool(request: CallRequest, caller?: Caller, signal?: AbortSignal): Promise<CallReply>
  /** The sources whose tools the key can run there. */
  runnableSources(): Promise<string[]>
}

const RETRIED = [429, 502, 503, 504]
const FIRST_WAIT_MS = 200
/** For a gateway in front of the API, whose errors have no code. */
const CODES: Record<number, ErrorCode> = {
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not_found',
  429: 'rate_limited',
}

/**
 * The HTTP API, with the methods of the in-process search. The key says who is asking; a `caller`
 * narrows it to that caller's scopes and profile.
 *
 * @example const { tools } = await createClient({ url, apiKey }).search('refund the last invoice')
 */
export function createClient({
  url,
  apiKey,
  timeoutMs = 10_000,
  callTimeoutMs = 60_000,
  retries = 2,
  fetch: send = (...request) => fetch(...request),
}: ClientOptions): Client {
  const base = String(url).trim().replace(/\/+$/, '')
  if (!/^https?:\/\/./i.test(base)) throw invalid('The url must start with https:// or http://.')

  async function request<Reply>(
    path: string,
    body?: object,
    triesLeft = retries,
    callSignal?: AbortSignal,
  ): Promise<Reply> {
    const key = (typeof apiKey === 'function' ? await apiKey() : apiKey)?.trim()
    // Fetch would refuse it with the key in its message.
    if (key && /[^!-~]/.test(key))
      throw invalid('The API key holds a space or a special character.')
    const deadline = Date.now() + timeoutMs
    const init: RequestInit = {
      method: body ? 'POST' : 'GET',
      headers: {
        ...(body && { 'content-type': 'application/json' }),
        ...(key && { authorization: `Bearer ${key}` }),
      },
      // The server reads the digits as the tool's schema asks.
      body: JSON.stringify(body, (_, value) => (typeof value === 'bigint' ? `${value}` : value)),
      signal: callSignal ?? AbortSignal.timeout(timeoutMs),
    }
    for (let backoff = FIRST_WAIT_MS; ; backoff *= 2) {
      let response: Response | undefined
      let failure: ToolsiftError
      try {
        response = await send(`${base}/v1/${path}`, init)
        if (response.ok) return await response.json()
        failure = await errorOf(response)
      } catch (cause) {
        const message = `No usable answer from the tool search: ${messageOf(cause)}`
        failure = new ToolsiftError('search_unavailable', message, { cause })
      }
      const wait = Math.max(retryAfterMs(response), backoff * (0.5 + Math.random()))
      if (callSignal && failure.code === 'search_unavailable')
        failure.message += ' The call may have taken effect.'
      const mayPass = !response || RETRIED.includes(response.status)
      if (!mayPass || triesLeft-- <= 0 || Date.now() + wait >= deadline) throw failure
      await new Promise((resolve) => setTimeout(resolve, wait))
    }
  }

  return {
    search: async (asked, caller) =>
      request('search', actingFor(caller, typeof asked === 'string' ? { query: asked } : asked)),
    listTools: async (asked = {}, caller) =>
      request(`tools?${listQuery(actingFor(caller, asked))}`),
    loadTools: async (asked, caller) => request('tools/load', actingFor(caller, asked)),
    async status(caller) {
      if (caller) throw invalid('The status is the key’s own, and cannot be narrowed to a caller.')
      return request('status')
    },
    // Never retried, so that it never counts twice.
    feedback: async (report, caller) => request('feedback', actingFor(caller, report), 0),
    async callTool(asked, caller, signal) {
      const call = { onBehalfOf: caller?.id, ...actingFor(caller, asked) }
      return request('tools/call', call, 0, timeoutSignal(callTimeoutMs, signal))
    },

    runnableSources: async () => (await request<{ sources: string[] }>('tools/call')).sources,
    why: async (asked, caller) => request('why', actingFor(caller, asked)),
  }
}

function actingFor<Request extends object>(caller: Caller | undefined, asked: Request): Request {
  if (!caller) return asked
  const { scopes, profile = caller.profile } = asked as AccessRequest
  if (caller.profile && profile !== caller.profile) {
    throw invalid('Over HTTP, the caller and the request cannot name different profiles.')
  }
  return { ...asked, profile, scopes: caller.scopes.filter((it) => scopes?.includes(it) ?? true) }
}

/** `purposes` is left out: it adds system tools, which are never listed. */
function listQuery({ filter = {}, scopes, purposes, attributes, ...rest }: ListRequest<Format>) {
  const parameters = {
    ...rest,
    source: filter.sources,
    category: filter.categories,
    tag: filter.tags,
    name: filter.names,
    readOnly: filter.readOnly,
    // Sending no scope would keep all of the key's.
    scope: scopes?.length === 0 ? '' : scopes,
    attributes: JSON.stringify(attributes),
  }
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, String(value)]),
  )
  return new URLSearchParams(pairs)
}

async function errorOf(response: Response): Promise<ToolsiftError> {
  const { status } = response
  const error = (await response.json().catch(() => undefined))?.error
  return typeof error?.code === 'string' && typeof error.message === 'string'
    ? new ToolsiftError(error.code, error.message)
    : new ToolsiftError(
        CODES[status] ?? 'search_unavailable',
        `The tool search answered ${status}.`,
      )
}

/** The header holds seconds or a date. */
function retryAfterMs(response: Response | undefined): number {
  const value = response?.headers.get('retry-after') ?? ''
  return Number(value) * 1000 || Date.parse(value) - Date.now() || 0
}

function invalid(message: string): ToolsiftError {
  return new ToolsiftError('invalid_request', message)
}
