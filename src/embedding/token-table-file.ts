import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { decodeText, encodeText, joinBytes } from '../common/bytes.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { contentId, ID_LENGTH } from '../common/hash.js'
import type { OnProgress } from '../common/progress.js'
import type { Embedder } from './embedder.js'
import type { LocatedModel } from './locate-model.js'
import { modelId } from './manifest.js'
import { readModelFile } from './model-files.js'
import { decodeTokenTable, encodeTokenTable, type TokenTable } from './token-table.js'

/** Rises whenever the layout or the way of deriving changes. */
const TABLE_VERSION = 1

/** The model's table, from the file beside it. A missing or damaged one is derived first. */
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
  const path = join(folder, `token-table-v${TABLE_VERSION}-${embedder.id}.bin`)
  const cached = await readIntact(path)
  if (cached?.model === embedder.id) return cached

  const { deriveTokenTable } = await import('./token-table-derive.js')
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
