import type { Context, MiddlewareHandler } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { checkShape, isObject, type JsonObject } from '../common/json.js'
import { LIMITS } from '../common/limits.js'

const countBody = bodyLimit({
  maxSize: LIMITS.requestBytes,
  onError() {
    throw new ToolsiftError(
      'body_too_large',
      `The request body is larger than the limit of ${LIMITS.requestBytes / 2 ** 20} MB.`,
    )
  },
})

/** A body of a stated, allowed length is left untouched, which lets Node's adapter skip web streams. */
export const limitBody: MiddlewareHandler = (c, next) => {
  const stated = c.req.header('transfer-encoding') ? undefined : c.req.header('content-length')
  return Number(stated) <= LIMITS.requestBytes ? next() : countBody(c, next)
}

/** The body as a JSON object, whatever its content type says. The service checks the fields. */
export async function readBody<Request>(
  c: Context,
  parse?: (text: string) => unknown,
): Promise<Request> {
  return parseObject(await c.req.text(), 'The request body', parse) as Request
}

function parseObject(
  text: string,
  place: string,
  parse: (text: string) => unknown = JSON.parse,
): JsonObject {
  let value: unknown
  try {
    value = parse(text)
  } catch (cause) {
    throw new ToolsiftError('invalid_request', `${place} is not valid JSON: ${messageOf(cause)}`, {
      cause,
    })
  }
  if (!isObject(value))
    throw new ToolsiftError('invalid_request', `${place} must be a JSON object.`)
  checkShape(value, place, 'invalid_request')
  return value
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
  const { source, category, tag, name, scope, readOnly, limit, attributes, ...rest } = c.req.query()
  const lists = Object.entries(FILTER_PARAMETERS).map(([parameter, key]) => [
    key,
    c.req.queries(parameter),
  ])
  const filtered = [source, category, tag, name, readOnly].some((value) => value !== undefined)
  const flag = readOnly === 'true' || readOnly === 'false' ? readOnly === 'true' : readOnly
  return {
    ...rest,
    attributes: attributes && parseObject(attributes, 'The attributes parameter'),
    scopes: c.req.queries('scope'),
    limit: limit === undefined ? undefined : Number(limit),
    filter: filtered ? { ...Object.fromEntries(lists), readOnly: flag } : undefined,
  }
}
