import * as z from 'zod'
import { decodeJson } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import type { OnProgress } from '../common/progress.js'
import { packStrings } from '../common/string-table.js'
import { type Embedder, embedTexts } from './embedder.js'
import { PIECE, type TokenTable } from './token-table.js'

const wordPieceFile = z.object({
  model: z.object({
    continuing_subword_prefix: z.literal(PIECE),
    vocab: z.record(z.string(), z.number()),
  }),
})

/** Queries are read as lower-case words, so no other token is ever looked up. */
const USABLE_TOKEN = /^(##)?[\p{Ll}\p{Lm}\p{Lo}\p{M}\p{N}]+$/u
/** Inference blocks the thread, so the event loop gets a turn after this many. */
const BATCH = 256

/** Runs the model on each token alone. */
export async function deriveTokenTable(
  embedder: Embedder,
  tokenizerFile: Uint8Array,
  onProgress?: OnProgress,
): Promise<TokenTable> {
  const tokens = tokensOf(tokenizerFile)
  // A piece means much what its letters do as a word.
  const textOf = (token: string) => token.replace(PIECE, '')
  const texts = [...new Set(tokens.map(textOf))]
  const vectors = new Map<string, Float32Array>()
  for (let start = 0; start < texts.length; start += BATCH) {
    const batch = texts.slice(start, start + BATCH)
    const embedded = await embedTexts(embedder, batch, 'query')
    for (const [i, text] of batch.entries()) vectors.set(text, embedded[i]!)
    const task = 'Deriving the token table'
    onProgress?.({ task, unit: 'tokens', done: vectors.size, total: texts.length })
    await new Promise(setImmediate)
  }
  centre([...vectors.values()])
  const rows = tokens.map((token) => vectors.get(textOf(token))!)
  return {
    model: embedder.id,
    dimensions: rows[0]!.length,
    tokens: packStrings(tokens),
    rows: onOneScale(rows),
  }
}

function tokensOf(tokenizerFile: Uint8Array): string[] {
  const vocabulary = wordPieceFile.safeParse(decodeJson(tokenizerFile)).data?.model.vocab ?? {}
  const tokens = Object.keys(vocabulary).filter((token) => USABLE_TOKEN.test(token))
  if (tokens.length > 0) return tokens.sort()
  const message =
    'The table encoder needs a model with a WordPiece vocabulary, as BERT models have.'
  throw new ToolsiftError('invalid_model', message)
}

/** What all lone tokens have in common says nothing of any, and in a sum it would drown the rest. */
function centre(vectors: readonly Float32Array[]): void {
  const mean = new Float64Array(vectors[0]!.length)
  for (const vector of vectors) {
    normalise(vector)
    for (let i = 0; i < mean.length; i++) mean[i]! += vector[i]! / vectors.length
  }
  for (const vector of vectors) {
    for (let i = 0; i < mean.length; i++) vector[i]! -= mean[i]!
    normalise(vector)
  }
}

function normalise(vector: Float32Array): void {
  const length = Math.hypot(...vector) || 1
  for (let i = 0; i < vector.length; i++) vector[i]! /= length
}

/** A sum of rows is normalised, so the scale need not be kept. */
function onOneScale(vectors: readonly Float32Array[]): Int8Array {
  let largest = 0
  for (const vector of vectors)
    for (const value of vector) largest = Math.max(largest, Math.abs(value))
  const rows = new Int8Array(vectors.length * vectors[0]!.length)
  let at = 0
  for (const vector of vectors)
    for (const value of vector) rows[at++] = Math.round((127 * value) / largest)
  return rows
}
