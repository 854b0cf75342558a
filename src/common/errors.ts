/** Stable codes. The HTTP app maps each to a status in `http/errors.ts`. */
export type ErrorCode =
  | 'invalid_request'
  | 'body_too_large'
  | 'unauthorized'
  | 'forbidden'
  | 'not_found'
  | 'method_not_allowed'
  | 'conflict'
  | 'rate_limited'
  | 'issuer_unavailable'
  | 'invalid_catalog'
  | 'invalid_model'
  | 'model_unavailable'
  | 'store_unavailable'
  | 'store_damaged'
  | 'no_snapshot'
  | 'search_unavailable'
  | 'build_refused'
  | 'upstream_failed'

/** A failure whose message names the cause and the place, and is fit to show to a user. */
export class ToolsiftError extends Error {
  override readonly name = 'ToolsiftError'

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

/** The message of anything thrown. `fetch` keeps the useful half in `cause`. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error)
  const hidesItsCause = error instanceof TypeError && error.cause instanceof Error
  return hidesItsCause ? `${error.message}: ${messageOf(error.cause)}` : error.message
}

/** Whether this is one of our errors, or a system error, with the given code. */
export function hasCode(error: unknown, code: ErrorCode | `E${string}`): boolean {
  return error instanceof Error && 'code' in error && error.code === code
}

/** For work that can do without what is damaged in a store. */
export function unlessDamaged<Value>(loading: Promise<Value>): Promise<Value | undefined> {
  return loading.catch((error: unknown) => {
    if (hasCode(error, 'store_damaged')) return undefined
    throw error
  })
}
