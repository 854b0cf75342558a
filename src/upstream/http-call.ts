import { ToolsiftError } from '../common/errors.js'
import { checkShape, isObject, type JsonObject } from '../common/json.js'
import type { HttpOperation } from '../tool/http-operation.js'
import { type HttpReply, readReply } from './http-reply.js'
import { type HttpRequest, requestOf } from './http-request.js'
import { type HttpTarget, openTarget, type Target } from './http-target.js'

export type { HttpReply }

export interface HttpCallOptions extends HttpTarget {
  /** Ends the call, which then throws the signal's reason. Default: no time limit. */
  signal?: AbortSignal
}

const REDIRECTS = [301, 302, 303, 307, 308]
const MOST_REDIRECTS = 5

/**
 * Runs an OpenAPI tool. Any status is a reply. It throws `invalid_request` for an argument that
 * cannot be sent and `upstream_failed` if no usable reply came; both messages are fit for a model.
 */
export async function callHttpOperation(
  operation: HttpOperation,
  args: JsonObject,
  options: HttpCallOptions,
): Promise<HttpReply> {
  const { signal } = options
  const target = openTarget(options)
  checkShape(args, 'An argument', 'invalid_request')
  const request = requestOf(operation, args, target)
  try {
    return await readReply(await send(request, target, signal), target.redact)
  } catch (error) {
    signal?.throwIfAborted()
    if (error instanceof ToolsiftError) throw error
    // The runtime's message and cause name the address, so only its code is kept.
    const code = error instanceof Error && isObject(error.cause) ? String(error.cause.code) : ''
    const reason = /^[A-Z_]+$/.test(code) ? ` (${code})` : ''
    throw new ToolsiftError('upstream_failed', `The request to the API failed${reason}.`)
  }
}

/** Follows redirects itself, since `fetch` would carry the configured headers to any host. */
async function send(first: HttpRequest, target: Target, signal?: AbortSignal): Promise<Response> {
  let request = first
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const { url, method, headers, body } = request
    const response = await fetch(url, { method, headers, body, signal, redirect: 'manual' })
    const { status } = response
    const location = response.headers.get('location')
    if (!REDIRECTS.includes(status) || location === null) return response
    await response.body?.cancel()

    const next = new URL(location, url)
    if (!target.holds(next)) {
      const message = `The API answered ${status} with a redirect away from its base URL, which is not followed.`
      throw new ToolsiftError('upstream_failed', message)
    }
    const becomesGet = status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST'
    if (becomesGet) headers.delete('content-type')
    request = becomesGet ? { url: next, method: 'GET', headers } : { ...request, url: next }
  }
  throw new ToolsiftError(
    'upstream_failed',
    `The API redirected more than ${MOST_REDIRECTS} times.`,
  )
}
