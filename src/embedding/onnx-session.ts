import { createRequire } from 'node:module'
import { Tokenizer } from '@huggingface/tokenizers'
import type * as Ort from 'onnxruntime-node'
import { decodeJson } from '../common/bytes.js'
import type { Manifest } from './manifest.js'

export interface OnnxSession {
  embed(text: string): Promise<Float32Array>
  close(): Promise<void>
}

export interface SessionInput {
  manifest: Manifest
  model: Uint8Array
  tokenizer: Uint8Array
}

/** No token is longer than this on average, so the rest of a text need not be tokenised. */
const CHARACTERS_PER_TOKEN = 12

/** Loads a model on one thread: short texts gain little from more. */
export async function openSession({
  manifest,
  model,
  tokenizer,
}: SessionInput): Promise<OnnxSession> {
  // The runtime reports usage to its makers unless this is set before its first session.
  process.env.ORT_DISABLE_TELEMETRY ??= '1'
  // Unlike `import`, `require` finds the runtime in a Lambda layer, and bundlers leave it alone.
  const ort: typeof Ort = createRequire(import.meta.url)('onnxruntime-node')
  const tokenize = createTokenizer(tokenizer, manifest.maxTokens)
  const session = await ort.InferenceSession.create(model, {
    intraOpNumThreads: 1,
    interOpNumThreads: 1,
    logSeverityLevel: 4,
  })
  const output =
    session.outputNames.find((name) => name === 'sentence_embedding') ?? session.outputNames[0]!

  return {
    // One text a run: an 8-bit model scales each run as a whole, so a batch would change the vectors.
    async embed(text) {
      const ids = tokenize(text)
      const feeds: Record<string, Ort.Tensor> = {}
      for (const name of session.inputNames) {
        feeds[name] = new ort.Tensor('int64', inputValues(name, ids), [1, ids.length])
      }
      return pool((await session.run(feeds, [output]))[output]!, manifest.pooling)
    },
    close: () => session.release(),
  }
}

function createTokenizer(file: Uint8Array, maxTokens: number): (text: string) => number[] {
  const tokenizer = new Tokenizer(decodeJson(file) as object, {})
  return (text) => {
    const { ids } = tokenizer.encode(text.slice(0, maxTokens * CHARACTERS_PER_TOKEN))
    // The closing token stays.
    return ids.length > maxTokens ? [...ids.slice(0, maxTokens - 1), ids.at(-1)!] : ids
  }
}

function inputValues(input: string, ids: number[]): BigInt64Array {
  if (input === 'input_ids') return BigInt64Array.from(ids, BigInt)
  if (input === 'attention_mask') return new BigInt64Array(ids.length).fill(1n)
  if (input === 'token_type_ids') return new BigInt64Array(ids.length)
  throw new Error(`the model takes an input, "${input}", that a text encoder does not have`)
}

function pool({ data, dims }: Ort.Tensor, pooling: Manifest['pooling']): Float32Array {
  if (!(data instanceof Float32Array)) throw new Error('the model’s output is not float32')
  const width = dims.at(-1)!
  // An output that is already pooled has one row, which either method leaves as it is.
  const rows = pooling === 'cls' ? 1 : data.length / width
  const vector = new Float32Array(width)
  for (let row = 0; row < rows; row++) {
    for (let i = 0; i < width; i++) vector[i]! += data[row * width + i]!
  }
  return vector.map((sum) => sum / rows)
}
