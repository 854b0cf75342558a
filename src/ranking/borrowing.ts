import { lazy } from '../common/async.js'
import type { StringTable } from '../common/string-table.js'
import { packStrings, stringAt } from '../common/string-table.js'
import type { KeywordIndex } from './keyword-index.js'
import { indexKeywords } from './keyword-index.js'
import { isListed, postingsAt } from './postings.js'
import { RANKING, TUNED } from './settings.js'
import { topK } from './top-k.js'
import type { Quantized } from './vectors.js'
import { addRow, createScanner, dequantize, dot, quantize, unit } from './vectors.js'

/** The phrasebook as the model embeds it: each tool's vector, and then each tool's requests'. */
export interface PhrasebookFile {
  dimensions: number
  /** For each tool, its name and then the telling words of its requests, on two lines. */
  tokens: StringTable
  rows: Int8Array
}

/** What a snapshot keeps of borrowing, beside the tools' vectors. */
export interface Borrowed {
  /** Apart from the tools' own words, so that these can count for less, and never as evidence. */
  words: KeywordIndex
  /** For each tool, from 0 to 1: how like it its nearest phrasebook tool is. */
  familiarity: Float32Array
  /** For each tool, its lenders' names, one a line. */
  lenders: StringTable
}

export type Phrasebook = ReturnType<typeof openPhrasebook>

export function openPhrasebook({ dimensions, tokens, rows }: PhrasebookFile) {
  const count = rows.length / dimensions / 2
  const rowAt = (row: number) => rows.subarray(row * dimensions, (row + 1) * dimensions)
  // Every row is a unit vector, and all share one scale.
  const scale = 1 / Math.hypot(...rowAt(count))
  const all = Uint32Array.from({ length: count }, (_, row) => row)
  const scanner = lazy(() =>
    createScanner({
      rows: rows.subarray(0, count * dimensions),
      scales: new Float32Array(count).fill(scale),
    }),
  )
  return {
    /** The phrasebook tools most like a tool, nearest first. */
    nearest: (vector: Float32Array) => topK(scanner()(vector, all), all, TUNED.borrowing.lenders),
    cosine: (vector: Float32Array, row: number) => scale * dot(vector, rowAt(row)),
    addRequests: (sum: Float32Array, row: number, weight: number) =>
      addRow(sum, rows, count + row, weight * scale),
    entry: (row: number) => stringAt(tokens, row).split('\n') as [name: string, words: string],
  }
}

/** Moves each tool's vector toward the requests of the phrasebook tools like it, and takes their words. */
export function borrow(
  own: readonly Quantized[],
  lenders: readonly (readonly number[])[],
  phrasebook: Phrasebook,
): { vectors: Quantized[]; borrowed: Borrowed } {
  const {
    cosines: [least, full],
    softness,
    weight,
    wordLenders,
  } = TUNED.borrowing
  const familiarity = new Float32Array(own.length)
  const vectors = own.map((quantized, tool) => {
    const vector = dequantize(quantized)
    const cosines = lenders[tool]!.map((row) => phrasebook.cosine(vector, row))
    familiarity[tool] = Math.max(0, Math.min(1, (cosines[0]! - least) / (full - least)))
    if (familiarity[tool] === 0) return quantized
    const shares = cosines.map((cosine) => Math.exp(cosine / softness))
    const pull = (weight * familiarity[tool]) / shares.reduce((sum, share) => sum + share)
    for (const [i, row] of lenders[tool]!.entries())
      phrasebook.addRequests(vector, row, pull * shares[i]!)
    return quantize(unit(vector))
  })

  const entries = lenders.map((rows, tool) => (familiarity[tool] ? rows.map(phrasebook.entry) : []))
  const words = indexKeywords(
    entries.map((some, tool) => ({
      examples:
        familiarity[tool]! > WORDS_FROM ? some.slice(0, wordLenders).map(([, words]) => words) : [],
    })),
    { ...RANKING.usualLengths, examples: TUNED.borrowing.usualLength },
  )
  // A distant lender's words are more often wrong than its meaning is.
  words.byTerm.tools.forEach((tool, at) => {
    words.weights[at]! *= familiarity[tool]! ** 2
  })
  const names = packStrings(entries.map((some) => some.map(([name]) => name).join('\n')))
  return { vectors, borrowed: { words, familiarity, lenders: names } }
}

/** Under this familiarity, words would count for too little to be worth their room. */
const WORDS_FROM = 0.4

/** What one tool borrowed, for a person to read. */
export function describeBorrowed({ words, lenders }: Borrowed, tool: number) {
  const terms = Array.from({ length: words.byTerm.starts.length - 1 }, (_, term) => term)
  return {
    from: stringAt(lenders, tool).split('\n').filter(Boolean),
    words: terms
      .filter((term) => isListed(postingsAt(words.byTerm, term), tool))
      .map((term) => stringAt(words.terms, term)),
  }
}
