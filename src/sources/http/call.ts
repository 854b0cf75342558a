import type { IncomingMessage } from 'node:http'
import { Readable } from 'node:stream'
import { joinBytes, toBase64 } from '../../common/bytes.js'
import { ToolsiftError } from '../../common/errors.js'
import { checkShape, isObject, type JsonObject } from '../../common/json.js'
import { holdsLargeInteger } from '../../common/large-integers.js'
import { LIMITS } from '../../common/limits.js'
import type { HttpOperation } from '../../tool/http-operation.js'
import { encodingOf } from '../../tool/http-operation.js'
import { type HttpRequest, isBodyUnusual, requestOf } from './request.js'
import { type HttpTarget, openTarget, type Target } from './target.js'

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
    const cause = isObject(error) && (error.cause ?? error)
    const code = isObject(cause) ? String(cause.code) : ''
    const reason = /^[A-Z_]+$/.test(code) ? ` (${code})` : ''
    throw new ToolsiftError('upstream_failed', `The request to the API failed${reason}.`)
  }
}

/** Follows redirects itself, since `fetch` would carry the configured headers to any host. */
async function send(first: HttpRequest, target: Target, signal?: AbortSignal): Promise<Response> {
  let request = first
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const { url, method, headers, body } = request
    const response =
      body !== undefined && isBodyUnusual(method)
        ? await sendWithNode(request, signal)
        : await fetch(url, { method, headers, body, signal, redirect: 'manual' })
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

/** `fetch` refuses a GET with a body, which search APIs such as Elasticsearch's take. */
async function sendWithNode({ url, method, headers, body }: HttpRequest, signal?: AbortSignal) {
  const encoded = new Request(url, { method: 'POST', headers, body })
  const bytes = new Uint8Array(await encoded.arrayBuffer())
  const sent = {
    'user-agent': 'node',
    ...Object.fromEntries(encoded.headers),
    'content-length': bytes.length,
  }
  const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'))
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method, headers: sent, signal }, resolve).on('error', reject).end(bytes)
  })
  const { statusCode: status = 0, headers: received } = reply
  const hasBody = ![204, 205, 304].includes(status)
  if (!hasBody) reply.resume()
  return new Response(hasBody ? (Readable.toWeb(reply) as ReadableStream) : null, {
    status,
    headers: Object.entries(received).map(([name, value]): [string, string] => [name, `${value}`]),
  })
}

export interface HttpReply {
  status: number
  /** Whether the status is 2xx. */
  ok: boolean
  contentType?: string
  /** Parsed JSON, text, a base64 `data:` URL for other bytes, or undefined if there is none. */
  body: unknown
}

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)\b|charset=/i

/** @param redact Applied to the text of a failure, which often quotes the request. */
async function readReply(response: Response, redact: (text: string) => string): Promise<HttpReply> {
  const { status, ok } = response
  const contentType = response.headers.get('content-type') ?? ''
  const head = { status, ok, ...(contentType && { contentType }) }
  const bytes = await boundedBytes(response)
  if (bytes.length === 0) return { ...head, body: undefined }

  const decoded = decodeBody(bytes, contentType, !ok || TEXT_TYPE.test(contentType))
  if (decoded === undefined) return { ...head, body: dataUrlOf(bytes, contentType) }
  const text = ok ? decoded : redact(decoded)
  return { ...head, body: encodingOf(contentType) === 'json' ? parsed(text) : text }
}

async function boundedBytes({ body, status }: Response): Promise<Uint8Array> {
  const chunks: Uint8Array[] = []
  let length = 0
  for await (const chunk of body ?? []) {
    length += chunk.length
    if (length > LIMITS.httpReplyBytes) {
      throw new ToolsiftError(
        'upstream_failed',
        `The API answered ${status}, with more than the limit of ${LIMITS.httpReplyBytes / 2 ** 20} MB. Ask for less.`,
      )
    }
    chunks.push(chunk)
  }
  return joinBytes(chunks)
}

/** Undefined for bytes that are not text. */
function decodeBody(bytes: Uint8Array, contentType: string, isText: boolean): string | undefined {
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1]
  try {
    return isText || !bytes.includes(0)
      ? new TextDecoder(charset, { fatal: !isText }).decode(bytes)
      : undefined
  } catch {
    return isText ? new TextDecoder().decode(bytes) : undefined
  }
}

/** JSON stays text if it is malformed, or if parsing would round one of its integers. */
function parsed(text: string): unknown {
  if (holdsLargeInteger(text)) return text
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

function dataUrlOf(bytes: Uint8Array, contentType: string): string {
  return `data:${contentType || 'application/octet-stream'};base64,${toBase64(bytes)}`
}
