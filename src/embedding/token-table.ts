import { type Bytes, bytesOf, decodeText, encodeText, joinBytes } from '../common/bytes.js'
import { findString, type StringTable } from '../common/string-table.js'

/** A vector for each token of a model's vocabulary. Their sum stands in for running the model. */
export interface TokenTable {
  /** The id of the model that it was derived from. */
  model: string
  /** Whether it was trained with toolsift's own model, and not derived from a model's tokens. */
  isTuned: boolean
  dimensions: number
  /** Lower case and sorted. A token's position is its row. */
  tokens: StringTable
  /** All on one scale. */
  rows: Int8Array
}

/** Marks a token that continues a word. */
export const PIECE = '##'

/** No token of a usual vocabulary is longer. */
const LONGEST_TOKEN = 20
const NOT_ASCII = /[\u0080-\uffff]/
const SIZE_FIELDS = 4

/** A lower-case word's row, or -1 if the model does not know it whole. */
export function rowOf({ tokens }: TokenTable, word: string): number {
  return findString(tokens, withoutAccents(word))
}

/** The rows of a word's pieces, each the longest that fits. A character in no piece is left out. */
export function piecesOf({ tokens }: TokenTable, word: string): number[] {
  const letters = withoutAccents(word)
  const rows: number[] = []
  for (let start = 0; start < letters.length; ) {
    let end = Math.min(letters.length, start + LONGEST_TOKEN)
    for (; end > start; end--) {
      const row = findString(tokens, (start > 0 ? PIECE : '') + letters.slice(start, end))
      if (row < 0) continue
      rows.push(row)
      break
    }
    start = Math.max(end, start + 1)
  }
  return rows
}

/** Four sizes, then the arrays as they are used, so that opening a table copies nothing. */
export function encodeTokenTable({ model, isTuned, dimensions, tokens, rows }: TokenTable): Bytes {
  const id = encodeText(isTuned ? `${model} tuned` : model)
  const sizes = Uint32Array.of(tokens.offsets.length - 1, dimensions, tokens.text.length, id.length)
  return joinBytes([sizes, tokens.offsets, rows, tokens.text, id].map(bytesOf))
}

/** @param at Where the table starts in `buffer`: a multiple of 4. */
export function decodeTokenTable(buffer: ArrayBuffer, at = 0): TokenTable {
  const after = (view: ArrayBufferView) => view.byteOffset + view.byteLength
  const sizes = new Uint32Array(buffer, at, SIZE_FIELDS)
  const [count = 0, dimensions = 0, textBytes, idBytes] = sizes
  const offsets = new Uint32Array(buffer, after(sizes), count + 1)
  const rows = new Int8Array(buffer, after(offsets), count * dimensions)
  const text = new Uint8Array(buffer, after(rows), textBytes)
  const [model = '', mark] = decodeText(new Uint8Array(buffer, after(text), idBytes)).split(' ')
  return { model, isTuned: mark === 'tuned', dimensions, tokens: { offsets, text }, rows }
}

function withoutAccents(word: string): string {
  return NOT_ASCII.test(word) ? word.normalize('NFD').replace(/\p{Mn}/gu, '') : word
}
