import { joinBytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import { encodingOf } from '../tool/http-operation.js'

export interface HttpReply {
  status: number
  /** Whether the status is 2xx. */
  ok: boolean
  contentType?: string
  /** Parsed JSON, text, a base64 `data:` URL for other bytes, or undefined if there is none. */
  body: unknown
}

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)\b|charset=/i
const LONG_INTEGER = /(?:^|[:,[])\s*(-?\d{16,})\s*(?=[,\]}]|$)/g
/** Few enough to pass as arguments, and a multiple of three, so that base64 pieces join. */
const BASE64_STEP = 3 * 2048

/** @param redact Applied to the text of a failure, which often quotes the request. */
export async function readReply(
  response: Response,
  redact: (text: string) => string,
): Promise<HttpReply> {
  const { status, ok } = response
  const contentType = response.headers.get('content-type') ?? ''
  const head = { status, ok, ...(contentType && { contentType }) }
  const bytes = await boundedBytes(response)
  if (bytes.length === 0) return { ...head, body: undefined }

  const decoded = textOf(bytes, contentType, !ok || TEXT_TYPE.test(contentType))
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
function textOf(bytes: Uint8Array, contentType: string, isText: boolean): string | undefined {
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
  for (const [, digits] of text.matchAll(LONG_INTEGER)) {
    if (!Number.isSafeInteger(Number(digits))) return text
  }
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

function dataUrlOf(bytes: Uint8Array, contentType: string): string {
  let url = `data:${contentType || 'application/octet-stream'};base64,`
  for (let at = 0; at < bytes.length; at += BASE64_STEP) {
    url += btoa(String.fromCharCode(...bytes.subarray(at, at + BASE64_STEP)))
  }
  return url
}
