import type { Context, MiddlewareHandler } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { checkShape, isObject, type JsonObject } from '../common/json.js'
import { LIMITS } from '../common/limits.js'

export const limitBody: MiddlewareHandler = bodyLimit({
  maxSize: LIMITS.requestBytes,
  onError() {
    throw new ToolsiftError(
      'body_too_large',
      `The request body is larger than the limit of ${LIMITS.requestBytes / 2 ** 20} MB.`,
    )
  },
})

/** The body as a JSON object, whatever its content type says. The service checks the fields. */
export async function readBody<Request>(c: Context): Promise<Request> {
  const body: unknown = await c.req.json().catch((cause: unknown) => {
    throw new ToolsiftError(
      'invalid_request',
      `The request body is not valid JSON: ${messageOf(cause)}`,
      { cause },
    )
  })
  if (!isObject(body))
    throw new ToolsiftError('invalid_request', 'The request body must be a JSON object.')
  checkShape(body, 'The request body', 'invalid_request')
  return body as Request
}

/** Query parameters that can repeat, and the filter's list that each fills. */
export const FILTER_PARAMETERS = {
  source: 'sources',
  category: 'categories',
  tag: 'tags',
  name: 'names',
}

/** The query string of `GET /v1/tools`, in the shape of a list request. */
export function readListQuery(c: Context): JsonObject {
  const { source, category, tag, name, scope, readOnly, limit, ...rest } = c.req.query()
  const lists = Object.entries(FILTER_PARAMETERS).map(([parameter, key]) => [
    key,
    c.req.queries(parameter),
  ])
  const filtered = [source, category, tag, name, readOnly].some((value) => value !== undefined)
  const flag = readOnly === 'true' || readOnly === 'false' ? readOnly === 'true' : readOnly
  return {
    ...rest,
    scopes: c.req.queries('scope'),
    limit: limit === undefined ? undefined : Number(limit),
    filter: filtered ? { ...Object.fromEntries(lists), readOnly: flag } : undefined,
  }
}
