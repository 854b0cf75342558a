import { decodeText, encodeText, joinBytes } from './bytes.js'

/** Strings packed end to end, so that any one can be read without decoding the others. */
export interface StringTable {
  /** Where each string starts in `text`, and where the last one ends. */
  offsets: Uint32Array
  text: Uint8Array
}

export function packStrings(strings: readonly string[]): StringTable {
  const encoded = strings.map(encodeText)
  const offsets = new Uint32Array(strings.length + 1)
  encoded.forEach((bytes, i) => {
    offsets[i + 1] = offsets[i]! + bytes.length
  })
  return { offsets, text: joinBytes(encoded) }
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
    const found = stringAt(table, middle)
    if (found === wanted) return middle
    if (found < wanted) low = middle + 1
    else high = middle - 1
  }
  return -1
}
