import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import * as z from 'zod'
import { decodeJson, decodeText, encodeText, joinBytes } from '../common/bytes.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { contentId, ID_LENGTH } from '../common/hash.js'
import type { OnProgress } from '../common/reporting.js'
import { packStrings } from '../common/string-table.js'
import type { Embedder } from './embedder.js'
import { embedTexts } from './embedder.js'
import type { LocatedModel } from './model.js'
import { modelId, weightsId } from './model.js'
import { fetchModelFile, readModelFile, readTable } from './model-files.js'
import { decodeTokenTable, encodeTokenTable, PIECE, type TokenTable } from './token-table.js'

/** Rises whenever the layout or the way of deriving changes. */
const TABLE_VERSION = 1

/** The model's table, which came with it or lies beside it. Failing that, it is derived and saved. */
export async function loadTokenTable(
  located: LocatedModel,
  embedder: Embedder,
  onProgress?: OnProgress,
): Promise<TokenTable> {
  const { manifest, folder } = located
  if (embedder.id !== modelId(manifest)) {
    const message = `The table encoder needs the files of the model "${embedder.id}". Give \`model\` as an ONNX model’s manifest or folder.`
    throw new ToolsiftError('invalid_model', message)
  }
  if (manifest.tokenTable)
    return readTable(await fetchModelFile(located, manifest.tokenTable, onProgress))
  const path = join(folder, `token-table-v${TABLE_VERSION}-${weightsId(manifest)}.bin`)
  const cached = await readIntact(path)
  if (cached?.model === embedder.id) return cached

  const tokenizer = await readModelFile(located, manifest.tokenizer, onProgress)
  const table = await deriveTokenTable(embedder, tokenizer, onProgress)
  await save(path, table)
  return table
}

/** The file is a checksum, then the table. */
async function readIntact(path: string): Promise<TokenTable | undefined> {
  const file = await readFile(path).catch(() => undefined)
  if (!file) return undefined
  const body = file.subarray(ID_LENGTH)
  const isIntact = decodeText(file.subarray(0, ID_LENGTH)) === (await contentId(body))
  return isIntact ? decodeTokenTable(body.buffer, body.byteOffset) : undefined
}

async function save(path: string, table: TokenTable): Promise<void> {
  const { writeFile } = await import('atomically')
  const body = encodeTokenTable(table)
  const file = joinBytes([encodeText(await contentId(body)), body])
  await writeFile(path, file).catch((cause: unknown) => {
    const message = `Cannot save the token table as ${path}: ${messageOf(cause)}. The model’s folder must be writable the first time (TOOLSIFT_MODEL_DIR moves a downloaded model’s).`
    throw new ToolsiftError('model_unavailable', message, { cause })
  })
}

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
async function deriveTokenTable(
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
    isTuned: false,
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
