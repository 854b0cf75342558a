import type { Catalog } from '../catalog/catalog.js'
import { type Bytes, encodeJson } from '../common/bytes.js'
import { contentId } from '../common/hash.js'
import type { OnProgress } from '../common/progress.js'
import { VERSION } from '../common/version.js'
import type { Embedder } from '../embedding/embedder.js'
import { RANKING } from '../ranking/settings.js'
import { textOf } from '../snapshot/text-of.js'
import { writeSnapshot } from '../snapshot/write.js'
import type { Store } from '../store/store.js'
import { embedTools } from './embed-tools.js'
import { openVectorCache } from './vector-cache.js'

export interface CompileOptions {
  embedder: Embedder
  /** Holds the vector cache. */
  store: Store
  onProgress?: OnProgress
  signal?: AbortSignal
}

export interface Compiled {
  id: string
  bytes: Bytes
  /** How many tools needed the model. */
  embedded: number
}

/** Turns a catalog into a snapshot's bytes, embedding only the tools whose text is new. */
export async function compile(
  { tools, profiles }: Catalog,
  { embedder, store, onProgress, signal }: CompileOptions,
): Promise<Compiled> {
  const texts = tools.map(textOf)
  const cache = openVectorCache(store, embedder.id)
  const { vectors, embedded } = await embedTools(texts, { embedder, cache, onProgress, signal })
  const bytes = writeSnapshot({ model: embedder.id, tools, texts, vectors, profiles })
  return { id: await contentId(bytes), bytes, embedded }
}

/** The same whenever `compile` would give the same snapshot, and far cheaper to work out. */
export async function inputsId({ tools, profiles, remembered }: Catalog): Promise<string> {
  const rememberedId = remembered && (await contentId(remembered))
  return contentId(encodeJson([VERSION, RANKING, tools, [...profiles], rememberedId]))
}
