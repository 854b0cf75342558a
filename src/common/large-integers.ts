// JavaScript rounds an integer past 2^53, and a rounded id is another record's. Inside toolsift
// such an integer is a bigint. Where a value must be plain JSON, it is a string of digits.

import { parse, stringify } from 'lossless-json'
import { mapLeaves } from './json.js'

const LONG_INTEGER = /(?:^|[:,[])\s*(-?\d{16,})\s*(?=[,\]}]|$)/g

/** Whether a text is the digits of an integer that a number cannot hold. */
export const isLargeInteger = (text: string) =>
  /^-?[1-9]\d{15,}$/.test(text) && !Number.isSafeInteger(Number(text))

/** Whether a value is a number past 2^53, and so may have been rounded. */
export const isLargeNumber = (value: unknown): value is number =>
  typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER

/** Whether `JSON.parse` might round part of a text. It is quick, and errs towards yes. */
export function holdsLargeInteger(json: string): boolean {
  for (const [, digits] of json.matchAll(LONG_INTEGER)) if (isLargeInteger(digits!)) return true
  return false
}

/** Like `JSON.parse`, with each large integer as a bigint. */
export function parseExactly(json: string): unknown {
  if (!holdsLargeInteger(json)) return JSON.parse(json)
  return parse(json, undefined, {
    parseNumber: (text) => (isLargeInteger(text) ? BigInt(text) : Number(text)),
    onDuplicateKey: ({ newValue }) => newValue,
  })
}

/** Like `JSON.stringify`, with each bigint as a number. */
export const stringifyExactly = (value: unknown, indent?: number): string =>
  stringify(value, undefined, indent)!

export const withDigitStrings = <Value>(value: Value): Value =>
  mapLeaves(value, (leaf) => (typeof leaf === 'bigint' ? String(leaf) : leaf))

/** A schema's bounds must be numbers, and do no harm if they are a little out. */
const BOUND = /^((exclusiveM|m)(in|ax)imum|(min|max)(Length|Items|Properties)|multipleOf)$/

/** A catalog as plain JSON. An id in an `enum` or a `default` keeps its digits. */
export const withPlainIntegers = (document: unknown): unknown =>
  mapLeaves(document, (leaf, path) => {
    if (typeof leaf !== 'bigint') return leaf
    return BOUND.test(String(path.at(-1))) ? Number(leaf) : String(leaf)
  })

/** Whether a double would print as these very digits, which is what a rounded integer looks like. */
export const printsAsNumber = (integer: bigint) => String(Number(integer)) === String(integer)
