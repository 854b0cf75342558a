/** The stable error codes, each with its HTTP status. */
export const STATUS = {
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  approval_required: 403,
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
  call_timeout: 504,
  reply_too_large: 413,
  search_unavailable: 503,
} as const

export type ErrorCode = keyof typeof STATUS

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

export class RateLimited extends ToolsiftError {
  constructor(
    readonly keyId: string,
    limit: number,
    readonly retryAfterSeconds: number,
  ) {
    super(
      'rate_limited',
      `This key may make ${limit} requests a minute. Try again in ${retryAfterSeconds} s.`,
    )
  }
}

/** Why an answer is not the normal one. */
export const DEGRADED = {
  query_cut: 'The query was too long to embed whole, so its middle was left out.',
  model_unavailable: 'The model could not run, so keywords alone ranked the tools.',
  store_unavailable: 'The store cannot be read, so the answer may be out of date.',
  snapshot_stale: 'A newer snapshot has not loaded, so the one before it answered.',
  catalog_incomplete: 'The catalog is still being indexed, so some tools are missing.',
  catalog_invalid: 'The catalog’s last edit did not build, so the version before it answered.',
  access_check_failed: 'The application’s access check failed, so some tools may be missing.',
} as const

/** Whether tools that fit may be missing from an answer, so that an empty one proves nothing. */
export const isInconclusive = (degraded: readonly Degraded[] = []) =>
  degraded.some((reason) =>
    ['model_unavailable', 'snapshot_stale', 'catalog_incomplete', 'access_check_failed'].includes(
      reason,
    ),
  )

export type Degraded = keyof typeof DEGRADED
