import { join } from 'node:path'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { onceItSucceeds } from '../common/once.js'
import type { OnProgress } from '../common/progress.js'
import type { Embedder } from './embedder.js'
import { locateModel } from './locate-model.js'
import { type ModelManifest, modelId } from './manifest.js'
import { readModelFile } from './model-files.js'
import { type OnnxSession, openSession } from './onnx-session.js'

export interface OnnxEmbedderOptions {
  /** A manifest, the path of one, or a model's folder. Default: the pinned MiniLM. */
  model?: string | ModelManifest
  /** Hears of downloads. */
  onProgress?: OnProgress
}

/** An embedder that runs an ONNX model in this process. The model is fetched and loaded on first use. */
export async function createOnnxEmbedder({
  model,
  onProgress,
}: OnnxEmbedderOptions = {}): Promise<Embedder> {
  const located = await locateModel(model)
  const { manifest, folder } = located
  let opened: OnnxSession | undefined

  const session = onceItSucceeds(async () => {
    const weights = await readModelFile(located, manifest.model, onProgress)
    const tokenizer = await readModelFile(located, manifest.tokenizer, onProgress)
    opened = await openSession({ manifest, model: weights, tokenizer }).catch((cause: unknown) => {
      const message = `Cannot load the model ${join(folder, manifest.model.path)}: ${messageOf(cause)}`
      throw new ToolsiftError('model_unavailable', message, { cause })
    })
    return opened
  })

  return {
    id: modelId(manifest),
    async embed(texts, kind) {
      const { embed } = await session()
      const prefix = kind === 'query' ? manifest.queryPrefix : manifest.documentPrefix
      const vectors: Float32Array[] = []
      for (const text of texts) vectors.push(await embed(prefix + text))
      return vectors
    },
    async close() {
      await opened?.close()
      opened = undefined
    },
  }
}
