import { fromBase64 } from '../../common/bytes.js'
import { ToolsiftError } from '../../common/errors.js'
import type { JsonObject } from '../../common/json.js'
import { isObject } from '../../common/json.js'
import { stringifyExactly } from '../../common/large-integers.js'
import {
  encodingOf,
  type HttpArgument,
  type HttpOperation,
  isReservedHeader,
  PLACEHOLDER,
} from '../../tool/http-operation.js'
import {
  asText,
  inlineText,
  invalidArgument,
  itemsIn,
  joinPairs,
  type Pair,
  type PlacedArgument,
  pairsOf,
  percentEncode,
} from './styles.js'
import type { Target } from './target.js'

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
  const given = (operation.arguments ?? []).flatMap((place): PlacedArgument[] => {
    const key = place.argument ?? place.name
    const value = Object.hasOwn(args, key) ? args[key] : undefined
    // `null` can be sent only in a body. Elsewhere it means that the argument is absent.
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

function urlOf(
  operation: HttpOperation,
  inPath: PlacedArgument[],
  inQuery: PlacedArgument[],
  target: Target,
): URL {
  // Specs tell operations on one path apart by a fixed query, or by a fragment that is never sent.
  const [, path = '', ownQuery] = /^([^?#]*)(?:\?([^#]*))?/.exec(operation.path)!
  const filled = (template: string) =>
    template.replace(PLACEHOLDER, (_, name: string) => {
      const given = inPath.find(({ place }) => place.name === name)
      if (given) return pathText(given)
      const place = operation.arguments?.find((it) => it.in === 'path' && it.name === name)
      throw invalidArgument(place ?? { in: 'path', name }, 'is missing')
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

function pathText({ place, value }: PlacedArgument): string {
  const text = inlineText(place, value, percentEncode)
  if (text === '') throw invalidArgument(place, 'must not be empty')
  // URLs resolve these even when they are encoded, so there is no way to send one.
  if (DOT_SEGMENT.test(text))
    throw invalidArgument(place, 'must not be or hold a "." or ".." path segment')
  return text
}

function addHeader(headers: Headers, { place, value }: PlacedArgument): void {
  const { name } = place
  if (!HEADER_NAME.test(name))
    throw invalidArgument(place, 'cannot be sent: its header’s name is not valid')
  if (isReservedHeader(name) || headers.has(name)) return
  const text = inlineText(place, value, String)
  if (!HEADER_VALUE.test(text)) throw invalidArgument(place, 'must be one line of Latin-1 text')
  headers.set(name, text)
}

function addCookies(headers: Headers, cookies: PlacedArgument[]): void {
  const fixed = headers.get('cookie') ?? ''
  const names = fixed.split(';').map((cookie) => cookie.split('=')[0]!.trim())
  const added = joinPairs(withoutNames(cookies, names), '; ')
  if (added) headers.set('cookie', fixed ? `${fixed}; ${added}` : added)
}

/** An exploded object chooses its own names, and a server may prefer the last value of one. */
function withoutNames(given: PlacedArgument[], fixedNames: string[]): Pair[] {
  const fixed = new Set(fixedNames.map((name) => percentEncode(name).toLowerCase()))
  return given
    .flatMap(({ place, value }) => pairsOf(place, value))
    .filter(([name]) => !fixed.has(name.toLowerCase()))
}

export const isBodyUnusual = (method: string) => method === 'GET' || method === 'HEAD'

const DATA_URL = /^data:([^,]{0,200});base64,/

/** The body of a request, from the argument that is all of it or from those that are its fields. */
export function bodyOf(
  { method, contentType, arguments: places = [] }: HttpOperation,
  whole: PlacedArgument | undefined,
  fields: PlacedArgument[],
): { body?: BodyInit; contentType?: string } {
  if (!contentType || !(whole || places.some((place) => place.in === 'field'))) return {}
  if (isBodyUnusual(method) && !whole && fields.length === 0) return {}
  const encoding = encodingOf(contentType)
  if (encoding === 'json') {
    const entries = fields.map(({ place, value }) => [place.name, value])
    return {
      body: stringifyExactly(whole ? whole.value : Object.fromEntries(entries)),
      contentType,
    }
  }
  if (encoding === 'raw') {
    if (!whole || whole.value === null) return {}
    const { place, value } = whole
    return { body: place.file ? fileOf(place, value) : asText(value), contentType }
  }
  const parts = (whole ? fieldsIn(whole) : fields).filter(({ value }) => value !== null)
  if (encoding === 'multipart') return { body: multipartOf(parts) }
  return {
    body: joinPairs(parts.flatMap(({ place, value }) => pairsOf(place, value))),
    contentType,
  }
}

function fieldsIn({ place, value: body }: PlacedArgument): PlacedArgument[] {
  if (!isObject(body)) throw invalidArgument(place, 'must be an object of form fields')
  return Object.entries(body).map(([name, value]) => ({ place: { in: 'field', name }, value }))
}

function multipartOf(parts: PlacedArgument[]): FormData {
  const form = new FormData()
  for (const { place, value } of parts) {
    if (place.file) {
      for (const item of itemsIn(value)) form.append(place.name, fileOf(place, item), place.name)
      continue
    }
    for (const [name, text] of pairsOf(place, value)) {
      form.append(decodeURIComponent(name), decodeURIComponent(text))
    }
  }
  return form
}

function fileOf(place: HttpArgument, value: unknown): Blob {
  const text = asText(value)
  const [head, type] = DATA_URL.exec(text) ?? []
  if (!head) return new Blob([text], { type: 'text/plain' })
  // Models wrap the lines, and leave the padding off.
  const digits = text.slice(head.length).replace(/\s/g, '')
  const bytes = fromBase64(digits.padEnd(4 * Math.ceil(digits.length / 4), '='))
  if (!bytes) throw invalidArgument(place, 'is not a valid base64 data: URL')
  return new Blob([bytes], { type })
}
