import { ToolsiftError } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import {
  type HttpArgument,
  type HttpOperation,
  isReservedHeader,
  PLACEHOLDER,
} from '../tool/http-operation.js'
import { bodyOf } from './http-body.js'
import {
  type Given,
  inlineText,
  joinPairs,
  type Pair,
  pairsOf,
  percentEncode,
  refuse,
} from './http-styles.js'
import type { Target } from './http-target.js'

export interface HttpRequest {
  url: URL
  method: string
  headers: Headers
  body?: BodyInit
}

/** `.` or `..` as a path segment, also once a server has decoded it, or decoded it again. */
const DOT_SEGMENT =
  /(?:^|[/\\]|%(?:25)*(?:2f|5c))(?:\.|%(?:25)*2e){1,2}(?:$|[/\\;]|%(?:25)*(?:2f|5c|3b))/i
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/
const HEADER_VALUE = /^[\t\x20-\x7e\xa0-\xff]*$/

/** The request that runs an operation. Arguments fill their own places and can reach no other. */
export function requestOf(operation: HttpOperation, args: JsonObject, target: Target): HttpRequest {
  const given = (operation.arguments ?? []).flatMap((place): Given[] => {
    const key = place.argument ?? place.name
    const value = Object.hasOwn(args, key) ? args[key] : undefined
    // Only a body can say null.
    const isAbsent = value === undefined || (value === null && !/field|body/.test(place.in))
    return isAbsent ? [] : [{ place, value }]
  })
  const at = (where: HttpArgument['in']) => given.filter(({ place }) => place.in === where)

  const url = urlOf(operation, at('path'), at('query'), target)
  const headers = new Headers(target.headers)
  for (const header of at('header')) addHeader(headers, header)
  addCookies(headers, at('cookie'))
  if (!headers.has('accept')) headers.set('accept', 'application/json, */*;q=0.8')

  const { body, contentType } = bodyOf(operation, at('body')[0], at('field'))
  // Only the runtime knows a multipart body's boundary.
  if (body instanceof FormData) headers.delete('content-type')
  if (contentType && !headers.has('content-type')) headers.set('content-type', contentType)
  return { url, method: operation.method, headers, body }
}

function urlOf(operation: HttpOperation, inPath: Given[], inQuery: Given[], target: Target): URL {
  // Specs tell operations on one path apart by a fixed query, or by a fragment that is never sent.
  const [, path = '', ownQuery] = /^([^?#]*)(?:\?([^#]*))?/.exec(operation.path)!
  const filled = (template: string) =>
    template.replace(PLACEHOLDER, (_, name: string) => {
      const given = inPath.find(({ place }) => place.name === name)
      if (given) return pathText(given)
      const place = operation.arguments?.find((it) => it.in === 'path' && it.name === name)
      throw refuse(place ?? { in: 'path', name }, 'is missing')
    })

  const url = new URL(target.base)
  url.hash = ''
  url.pathname = target.prefix + filled(path)
  if (!target.holds(url)) {
    throw new ToolsiftError('upstream_failed', 'The tool’s path leads outside its base URL.')
  }
  const fixed = [url.search.slice(1), filled(ownQuery ?? '')].filter(Boolean).join('&')
  const added = withoutNames(inQuery, [...new URLSearchParams(fixed).keys()])
  url.search = [fixed, joinPairs(added)].filter(Boolean).join('&')
  return url
}

function pathText({ place, value }: Given): string {
  const text = inlineText(place, value, percentEncode)
  if (text === '') throw refuse(place, 'must not be empty')
  // URLs resolve these even when they are encoded, so there is no way to send one.
  if (DOT_SEGMENT.test(text)) throw refuse(place, 'must not be or hold a "." or ".." path segment')
  return text
}

function addHeader(headers: Headers, { place, value }: Given): void {
  const { name } = place
  if (!HEADER_NAME.test(name)) throw refuse(place, 'cannot be sent: its header’s name is not valid')
  if (isReservedHeader(name) || headers.has(name)) return
  const text = inlineText(place, value, String)
  if (!HEADER_VALUE.test(text)) throw refuse(place, 'must be one line of Latin-1 text')
  headers.set(name, text)
}

function addCookies(headers: Headers, cookies: Given[]): void {
  const fixed = headers.get('cookie') ?? ''
  const names = fixed.split(';').map((cookie) => cookie.split('=')[0]!.trim())
  const added = joinPairs(withoutNames(cookies, names), '; ')
  if (added) headers.set('cookie', fixed ? `${fixed}; ${added}` : added)
}

/** An exploded object chooses its own names, and a server may prefer the last value of one. */
function withoutNames(given: Given[], fixedNames: string[]): Pair[] {
  const fixed = new Set(fixedNames.map((name) => percentEncode(name).toLowerCase()))
  return given
    .flatMap(({ place, value }) => pairsOf(place, value))
    .filter(([name]) => !fixed.has(name.toLowerCase()))
}
