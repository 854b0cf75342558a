import { decodeText, encodeText } from '../../common/bytes.js'
import { ToolsiftError } from '../../common/errors.js'
import { isObject } from '../../common/json.js'
import { stringifyExactly } from '../../common/large-integers.js'
import type { HttpArgument, HttpStyle } from '../../tool/http-operation.js'

/** An argument's value, and where it goes. */
export interface PlacedArgument {
  place: HttpArgument
  value: unknown
}

/** A name and a value, both percent-encoded. */
export type Pair = [name: string, value: string]

const DELIMITERS: Partial<Record<HttpStyle, string>> = {
  spaceDelimited: '%20',
  pipeDelimited: '%7C',
  tabDelimited: '%09',
}

/** The round trip through UTF-8 replaces half a surrogate pair, on which encoding would throw. */
export const percentEncode = (text: string) => encodeURIComponent(decodeText(encodeText(text)))

/** A fault in an argument, worded so that a model can correct it. */
export function invalidArgument(
  { name, argument = name }: HttpArgument,
  fault: string,
): ToolsiftError {
  return new ToolsiftError('invalid_request', `The argument "${argument}" ${fault}.`)
}

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : stringifyExactly(value)
}

/** A value as it stands in a path or a header. `encode` is applied to each name and item. */
export function inlineText(
  { name, style, explode = false }: HttpArgument,
  value: unknown,
  encode: (text: string) => string,
): string {
  if (style === 'json') return encode(stringifyExactly(value))
  const isKeyed = explode && isObject(value)
  const items = isKeyed
    ? Object.entries(value).map(([key, inner]) => `${encode(key)}=${encode(asText(inner))}`)
    : itemsOf(value).map(encode)
  if (style === 'label') return `.${items.join(explode ? '.' : ',')}`
  if (style !== 'matrix') return items.join((style && DELIMITERS[style]) ?? ',')
  const lead = isKeyed ? ';' : `;${encode(name)}=`
  return lead + items.join(explode ? lead : ',')
}

/** A value as it stands in a query, a cookie or a form. */
export function pairsOf(place: HttpArgument, value: unknown): Pair[] {
  const { name, style = 'form', explode = style === 'form' } = place
  const pair = (key: string, inner: unknown): Pair => [
    percentEncode(key),
    percentEncode(asText(inner)),
  ]
  const hasStyle = place.style !== undefined || place.explode !== undefined
  if (style === 'json' || (place.in === 'field' && !hasStyle && isObject(value))) {
    return [pair(name, stringifyExactly(value))]
  }
  if (style === 'deepObject') return bracketed(name, value).map(([key, inner]) => pair(key, inner))
  if (explode && isObject(value)) {
    return Object.entries(value).flatMap(([key, inner]) =>
      itemsIn(inner).map((it) => pair(key, it)),
    )
  }
  if (explode) return itemsIn(value).map((item) => pair(name, item))
  const joined = itemsOf(value).map(percentEncode)
  return joined.length > 0 ? [[percentEncode(name), joined.join(DELIMITERS[style] ?? ',')]] : []
}

export function joinPairs(pairs: readonly Pair[], separator = '&'): string {
  return pairs.map((pair) => pair.join('=')).join(separator)
}

/** The items of a list, or the one value. Null stands for nothing. */
export function itemsIn(value: unknown): unknown[] {
  return [value].flat().filter((item) => item !== null && item !== undefined)
}

function itemsOf(value: unknown): string[] {
  return (isObject(value) ? Object.entries(value).flat() : itemsIn(value)).map(asText)
}

function bracketed(name: string, value: unknown): [string, unknown][] {
  if (value === null || value === undefined) return []
  if (typeof value !== 'object') return [[name, value]]
  return Object.entries(value).flatMap(([key, inner]) => bracketed(`${name}[${key}]`, inner))
}
