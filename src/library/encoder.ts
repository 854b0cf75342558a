import { createQueryEncoder, type QueryEncoder } from '../search/query-encoder.js'
import type { Parts } from './parts.js'

export interface EncoderOptions {
  /** What turns queries into vectors. Default: `onnx`, the model itself. */
  encoder?: 'onnx' | 'table'
}

export async function openEncoder(
  { encoder = 'onnx' }: EncoderOptions,
  parts: Parts,
): Promise<QueryEncoder> {
  if (encoder === 'onnx') return createQueryEncoder(parts.embedder)
  throw new Error('The table encoder is not built yet.')
}
