import { decodeText } from './bytes.js'

/** Strings packed end to end as UTF-8, so that any one can be read without decoding the others. */
export interface StringTable {
  /** Where each string starts in `text`, and where the last one ends. */
  offsets: Uint32Array
  text: Uint8Array
}

export function packStrings(strings: readonly string[]): StringTable {
  const offsets = new Uint32Array(strings.length + 1)
  const encoder = new TextEncoder()
  let text = new Uint8Array(strings.reduce((length, string) => length + string.length, 0))
  strings.forEach((string, i) => {
    const start = offsets[i]!
    const mostBytes = 3 * string.length
    if (start + mostBytes > text.length) {
      const grown = new Uint8Array(Math.ceil(1.25 * text.length) + mostBytes)
      grown.set(text)
      text = grown
    }
    offsets[i + 1] = start + encoder.encodeInto(string, text.subarray(start)).written
  })
  return { offsets, text: text.subarray(0, offsets[strings.length]) }
}

export function stringAt({ offsets, text }: StringTable, index: number): string {
  return decodeText(text.subarray(offsets[index], offsets[index + 1]))
}

/** The position of `wanted` in a table packed in `sort()` order, or -1. */
export function findString(table: StringTable, wanted: string): number {
  let low = 0
  let high = table.offsets.length - 2
  while (low <= high) {
    const middle = (low + high) >>> 1
    const order = compare(table, middle, wanted)
    if (order === 0) return middle
    if (order < 0) low = middle + 1
    else high = middle - 1
  }
  return -1
}

/** ASCII bytes order as their characters do, so most comparisons decode nothing. */
function compare(table: StringTable, index: number, wanted: string): number {
  const start = table.offsets[index]!
  const length = table.offsets[index + 1]! - start
  for (let i = 0; i < length && i < wanted.length; i++) {
    const byte = table.text[start + i]!
    if (byte > 127) {
      const found = stringAt(table, index)
      return found === wanted ? 0 : found < wanted ? -1 : 1
    }
    if (byte !== wanted.charCodeAt(i)) return byte - wanted.charCodeAt(i)
  }
  return length - wanted.length
}
