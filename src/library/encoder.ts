import * as z from 'zod'
import { validate } from '../common/validate.js'
import { locateModel } from '../embedding/locate-model.js'
import type { TokenTable } from '../embedding/token-table.js'
import { createQueryEncoder, type QueryEncoder } from '../search/query-encoder.js'
import { createTableEncoder } from '../search/table-encoder.js'
import type { PartOptions, Parts } from './parts.js'

export interface EncoderOptions {
  /**
   * What turns queries into vectors. `table` adds up a stored vector for each token: far quicker,
   * a little less accurate, and half a minute to derive on first use. Default: `onnx`, the model itself.
   */
  encoder?: 'onnx' | 'table'
}

export async function openEncoder(
  options: EncoderOptions & Pick<PartOptions, 'model'>,
  parts: Parts,
): Promise<QueryEncoder> {
  const name = z.enum(['onnx', 'table']).optional()
  return validate(name, options.encoder, 'invalid_request', 'encoder') === 'table'
    ? createTableEncoder(await openTokenTable(options, parts))
    : createQueryEncoder(parts.embedder)
}

/** An embedder names no files, so it has a table only if it is the default model. */
export async function openTokenTable(
  { model }: Pick<PartOptions, 'model'>,
  { embedder, onProgress }: Parts,
): Promise<TokenTable> {
  const { loadTokenTable } = await import('../embedding/token-table-file.js')
  const files = typeof model === 'string' || (model && 'tokenizer' in model) ? model : undefined
  return loadTokenTable(await locateModel(files), embedder, onProgress)
}
