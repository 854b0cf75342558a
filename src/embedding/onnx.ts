import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import * as z from 'zod'
import { lazyAsync } from '../common/async.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { OnProgress } from '../common/reporting.js'
import { validate } from '../common/validate.js'
import type { Embedder, TextKind } from './embedder.js'
import { locateModel, type ModelFile, type ModelManifest, modelId, weightsId } from './model.js'
import { fetchModelFile, readTable } from './model-files.js'
import { type OnnxSession, openSession } from './onnx-session.js'
import { createWorkerPool, defaultThreads } from './workers.js'

export interface OnnxEmbedderOptions {
  /** A manifest, the path of one, a model's folder or a Hugging Face id. Default: toolsift's own. */
  model?: string | ModelManifest
  /**
   * Worker threads for a long build, each with a copy of the model; 1 keeps the work on this
   * thread. Default: one for each core, up to 8 and as memory allows.
   */
  threads?: number
  /** `false` skips the checksums, for files that are in place and cannot change, as in a layer. Default: true. */
  verify?: boolean
  /** Hears of downloads. */
  onProgress?: OnProgress
}

export type OnnxEmbedder = Required<Omit<Embedder, 'phrasebook'>> & Pick<Embedder, 'phrasebook'>

/** An embedder that runs an ONNX model in this process. The model is fetched and loaded on first use. */
export async function createOnnxEmbedder({
  model,
  threads = defaultThreads(),
  verify = true,
  onProgress,
}: OnnxEmbedderOptions = {}): Promise<OnnxEmbedder> {
  validate(z.int().min(1), threads, 'invalid_model', 'threads')
  const located = await locateModel(model, onProgress)
  const { manifest, folder } = located
  const { phrasebook } = manifest
  const path = join(folder, manifest.model.path)
  const pathOf = async (file: ModelFile) =>
    verify ? fetchModelFile(located, file, onProgress) : join(folder, file.path)
  const workers = createWorkerPool(threads, async () => readFile(await pathOf(manifest.model)))
  let opened: OnnxSession | undefined
  let closed = false

  function refuseIfClosed(): void {
    if (closed) throw new ToolsiftError('model_unavailable', `The model ${path} has been closed.`)
  }

  const load = lazyAsync(async () => {
    refuseIfClosed()
    const weights = await pathOf(manifest.model)
    const tokenizer = await readFile(await pathOf(manifest.tokenizer))
    opened = await openSession({ manifest, model: weights, tokenizer }).catch((cause: unknown) => {
      const message = `Cannot load the model ${path}: ${messageOf(cause)}`
      throw new ToolsiftError('model_unavailable', message, { cause })
    })
    if (closed) await opened.close()
    return opened
  })

  async function embed(texts: string[], kind: TextKind): Promise<Float32Array[]> {
    const session = await load()
    refuseIfClosed()
    const prefix = kind === 'query' ? manifest.queryPrefix : manifest.documentPrefix
    const marked = texts.map((text) => prefix + text)
    if (kind === 'document' && workers.accepts(texts.length)) return workers.embed(marked, session)
    const vectors: Float32Array[] = []
    for (const text of marked) vectors.push(await session.embed(text))
    return vectors
  }

  return {
    id: modelId(manifest),
    weights: weightsId(manifest),
    phrasebook: phrasebook && (async () => readTable(await pathOf(phrasebook))),
    embed: (texts, kind) =>
      embed(texts, kind).catch((error: unknown) => {
        // Closing fails the work under way, in the runtime's words.
        refuseIfClosed()
        throw error
      }),
    isWord: async (word) => (await load()).isWord(word),
    warmUp() {
      const loading = load().then(refuseIfClosed)
      // Only a caller who waits hears of a failure.
      loading.catch(() => {})
      return loading
    },
    async close() {
      if (closed) return
      closed = true
      await Promise.all([workers.close(), opened?.close()])
    },
  }
}
