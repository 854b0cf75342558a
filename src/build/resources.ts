import { ToolsiftError } from '../common/errors.js'
import type { OnProgress, Progress } from '../common/reporting.js'
import type { Embedder } from '../embedding/embedder.js'
import type { ModelManifest } from '../embedding/model.js'
import { locateModel } from '../embedding/model.js'
import { createOnnxEmbedder } from '../embedding/onnx.js'
import type { TokenTable } from '../embedding/token-table.js'
import { createFileStore } from '../store/file-store.js'
import type { Store } from '../store/store.js'

/** The store and the model, which building and searching both need. */
export interface ResourceOptions {
  /** A folder, or a store. Default: `.toolsift` in the working folder. */
  store?: string | Store
  /**
   * An ONNX model (its manifest, the manifest's path, its folder or its Hugging Face id), or
   * `{ id, embed }` for any other. Default: toolsift's own, which comes in the package.
   */
  model?: string | ModelManifest | Embedder
  /** Where feedback is kept. Default: in the store. */
  feedbackStore?: Store
  /** Threads that embed a long build with an ONNX model. Default: one for each core, up to 8. */
  threads?: number
  /** Hears of downloads and embedding. */
  onProgress?: OnProgress
}

export interface Resources {
  store: Store
  feedbackStore: Store
  embedder: Embedder
  onProgress: OnProgress
  /** The download or embedding that is under way. */
  progress(): Progress | undefined
  tokenTable(): Promise<TokenTable>
  /** Frees the model, unless it is the user's own. */
  close(): Promise<void>
}

export async function openResources({
  store = '.toolsift',
  model,
  feedbackStore,
  threads,
  onProgress: listener,
}: ResourceOptions): Promise<Resources> {
  let progress: Progress | undefined
  function onProgress(report: Progress): void {
    progress = report.done < report.total ? report : undefined
    listener?.(report)
  }
  const embedder = isEmbedder(model)
    ? model
    : await createOnnxEmbedder({ model, threads, onProgress })
  const opened = typeof store === 'string' ? createFileStore(store) : store
  return {
    store: opened,
    feedbackStore: feedbackStore ?? opened,
    embedder,
    onProgress,
    progress: () => progress,
    async tokenTable() {
      // An embedder names no files, so it has a table only if it is the default model.
      const located = await locateModel(isEmbedder(model) ? undefined : model)
      return (await import('../embedding/token-table-file.js')).loadTokenTable(
        located,
        embedder,
        onProgress,
      )
    },
    async close() {
      if (embedder !== model) await embedder.close?.()
    },
  }
}

export async function withResources<Result>(
  options: ResourceOptions,
  work: (resources: Resources) => Promise<Result>,
): Promise<Result> {
  const resources = await openResources(options)
  try {
    return await work(resources)
  } finally {
    await resources.close()
  }
}

function isEmbedder(model: ResourceOptions['model']): model is Embedder {
  const embeds = typeof model === 'function' || (typeof model === 'object' && 'embed' in model)
  if (!embeds) return false
  if (typeof model.id === 'string' && model.id !== '') return true
  const message =
    'Give the model as { id, embed }. Vectors are stored under the id, so that two models’ never mix.'
  throw new ToolsiftError('invalid_model', message)
}
