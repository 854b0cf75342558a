import type { Context } from 'hono'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { type ErrorCode, ToolsiftError } from '../common/errors.js'
import type { AppEnv } from './context.js'

export const STATUS: Record<ErrorCode, ContentfulStatusCode> = {
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  conflict: 409,
  build_refused: 409,
  body_too_large: 413,
  rate_limited: 429,
  issuer_unavailable: 503,
  invalid_catalog: 503,
  invalid_model: 503,
  model_unavailable: 503,
  store_unavailable: 503,
  store_damaged: 503,
  no_snapshot: 503,
  upstream_failed: 502,
  search_unavailable: 503,
}

export class RateLimited extends ToolsiftError {
  constructor(
    limit: number,
    readonly retryAfterSeconds: number,
  ) {
    super(
      'rate_limited',
      `This key may make ${limit} requests a minute. Try again in ${retryAfterSeconds} s.`,
    )
  }
}

/** The one place where an error becomes a reply. The text of an unforeseen one stays on the server. */
export function errorReply(
  error: unknown,
  c: Context<AppEnv>,
  onError: (error: unknown) => void,
): Response {
  const known = error instanceof ToolsiftError
  const status = known ? STATUS[error.code] : 500
  if (status >= 500) onError(error)
  const { code, message } = known
    ? error
    : { code: 'internal', message: 'Something went wrong. The server’s log has the cause.' }
  if (error instanceof RateLimited) c.header('Retry-After', String(error.retryAfterSeconds))
  if (status === 401) c.header('WWW-Authenticate', 'Bearer')
  c.set('outcome', { error: code })
  return c.json({ error: { code, message } }, status)
}
