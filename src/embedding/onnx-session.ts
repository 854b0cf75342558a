import { createRequire } from 'node:module'
import { Tokenizer } from '@huggingface/tokenizers'
import type * as Ort from 'onnxruntime-node'
import { messageOf } from '../common/errors.js'
import type { Manifest } from './model.js'

/** One run of the model, as data that can cross to another thread. */
export interface Job {
  inputs: Record<string, BigInt64Array>
  output: string
}

export type Output = Pick<Ort.Tensor, 'data' | 'dims'>
export type Run = (job: Job) => Promise<Output>

export interface OnnxSession {
  /** @param run Runs the model elsewhere. Default: on this thread. */
  embed(text: string, run?: Run): Promise<Float32Array>
  isWord(word: string): boolean
  close(): Promise<void>
}

export interface SessionInput {
  manifest: Manifest
  /** The file's path. */
  model: string
  tokenizer: Uint8Array
}

/** No token is longer than this on average, so the rest of a text need not be tokenised. */
const CHARACTERS_PER_TOKEN = 12

/** One thread a session: short texts gain little from more. */
export const SESSION_OPTIONS: Ort.InferenceSession.SessionOptions = {
  intraOpNumThreads: 1,
  interOpNumThreads: 1,
  logSeverityLevel: 4,
}

/** Unlike `import`, `require` finds the runtime in a Lambda layer, and bundlers leave it alone. */
export const runtimePath = () => createRequire(import.meta.url).resolve('onnxruntime-node')

export async function openSession({
  manifest,
  model,
  tokenizer,
}: SessionInput): Promise<OnnxSession> {
  // The runtime reports usage to its makers unless this is set before its first session.
  process.env.ORT_DISABLE_TELEMETRY ||= '1'
  const ort = loadRuntime()
  const vocabulary = readTokenizer(tokenizer, manifest)
  const tokenize = createTokenizer(vocabulary, manifest)
  const session = await ort.InferenceSession.create(model, SESSION_OPTIONS)
  const output =
    session.outputNames.find((name) => name === 'sentence_embedding') ?? session.outputNames[0]!

  const runHere: Run = async (job) => {
    const feeds: Record<string, Ort.Tensor> = {}
    for (const [name, values] of Object.entries(job.inputs)) {
      feeds[name] = new ort.Tensor('int64', values, [1, values.length])
    }
    return (await session.run(feeds, [job.output]))[job.output]!
  }

  return {
    // One text a run: an 8-bit model scales each run as a whole, so a batch would change the vectors.
    async embed(text, run = runHere) {
      const ids = tokenize(text)
      const inputs = Object.fromEntries(
        session.inputNames.map((name) => [name, inputValues(name, ids)]),
      )
      return pool(await run({ inputs, output }), manifest.pooling)
    },
    isWord: (word) => vocabulary.tokenize(word).length === 1,
    close: () => session.release(),
  }
}

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-arm64', 'win32-x64', 'win32-arm64']

function loadRuntime(): typeof Ort {
  const path = runtimePath()
  try {
    return createRequire(import.meta.url)(path)
  } catch (cause) {
    const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } }
    const isMusl = process.platform === 'linux' && !header.glibcVersionRuntime
    const platform = `${process.platform}-${process.arch}${isMusl ? ' with musl, as on Alpine' : ''}`
    const fault = PLATFORMS.includes(platform)
      ? `did not load (${messageOf(cause).split('\n')[0]})`
      : `has no build for ${platform}`
    const message = `ONNX Runtime ${fault}. It runs on Linux with glibc 2.28 or later (x64, arm64), macOS on Apple silicon, and Windows (x64, arm64). Elsewhere, use a Debian-based container, or search a published store with the token table.`
    throw new Error(message, { cause })
  }
}

function readTokenizer(file: Uint8Array, manifest: Manifest): Tokenizer {
  try {
    return new Tokenizer(JSON.parse(new TextDecoder().decode(file)), {})
  } catch (cause) {
    throw new Error(`${manifest.tokenizer.path} is not a tokenizer: ${messageOf(cause)}`, { cause })
  }
}

function createTokenizer(
  tokenizer: Tokenizer,
  { maxTokens }: Manifest,
): (text: string) => number[] {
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

function pool({ data, dims }: Output, pooling: Manifest['pooling']): Float32Array {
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
