import { ToolsiftError } from '../common/errors.js'
import type { OnProgress } from '../common/progress.js'
import type { Embedder } from '../embedding/embedder.js'
import type { ModelManifest } from '../embedding/manifest.js'
import { createOnnxEmbedder } from '../embedding/onnx.js'
import { createFileStore } from '../store/file-store.js'
import type { Store } from '../store/store.js'

/** What building and searching both need. */
export interface PartOptions {
  /** A folder, or a store. Default: `.toolsift` in the working folder. */
  store?: string | Store
  /**
   * An ONNX model (its manifest, the manifest's path, or its folder), or `{ id, embed }` for any
   * other. Default: MiniLM, a 23 MB download on first use.
   */
  model?: string | ModelManifest | Embedder
  /** Where feedback is kept. Default: in the store. */
  feedbackStore?: Store
  /** Threads that embed a long build with an ONNX model. Default: one for each core, up to 8. */
  threads?: number
  /** Hears of downloads and embedding. */
  onProgress?: OnProgress
}

export interface Parts {
  store: Store
  feedbackStore: Store
  embedder: Embedder
  onProgress?: OnProgress
  /** Frees the model, unless it is the user's own. */
  close(): Promise<void>
}

export async function openParts({
  store = '.toolsift',
  model,
  feedbackStore,
  threads,
  onProgress,
}: PartOptions): Promise<Parts> {
  const embedder = isEmbedder(model)
    ? model
    : await createOnnxEmbedder({ model, threads, onProgress })
  const opened = typeof store === 'string' ? createFileStore(store) : store
  return {
    store: opened,
    feedbackStore: feedbackStore ?? opened,
    embedder,
    onProgress,
    async close() {
      if (embedder !== model) await embedder.close?.()
    },
  }
}

export async function withParts<Result>(
  options: PartOptions,
  work: (parts: Parts) => Promise<Result>,
): Promise<Result> {
  const parts = await openParts(options)
  try {
    return await work(parts)
  } finally {
    await parts.close()
  }
}

function isEmbedder(model: PartOptions['model']): model is Embedder {
  const embeds = typeof model === 'function' || (typeof model === 'object' && 'embed' in model)
  if (!embeds) return false
  if (typeof model.id === 'string' && model.id !== '') return true
  const message =
    'Give the model as { id, embed }. Vectors are stored under the id, so that two models’ never mix.'
  throw new ToolsiftError('invalid_model', message)
}
