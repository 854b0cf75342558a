import type { Catalog } from '../catalog/catalog.js'
import type { Bytes } from '../common/bytes.js'
import { contentId } from '../common/hash.js'
import type { OnProgress } from '../common/progress.js'
import type { Embedder } from '../embedding/embedder.js'
import type { Queries } from '../ranking/learning.js'
import { weightedSum } from '../ranking/vectors.js'
import { textOf } from '../snapshot/text-of.js'
import { writeSnapshot } from '../snapshot/write.js'
import type { Usage } from '../state/feedback.js'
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

/** Turns a catalog and its usage into a snapshot's bytes, embedding only the tools whose text is new. */
export async function compile(
  { tools, profiles }: Catalog,
  usage: readonly Usage[],
  { embedder, store, onProgress, signal }: CompileOptions,
): Promise<Compiled> {
  const texts = tools.map(textOf)
  const cache = openVectorCache(store, embedder.id)
  const { vectors, embedded } = await embedTools(texts, { embedder, cache, onProgress, signal })
  const bytes = writeSnapshot({
    model: embedder.id,
    tools,
    texts,
    vectors,
    profiles,
    usage: byToolNumber(usage, tools, vectors[0]?.values.length),
  })
  return { id: await contentId(bytes), bytes, embedded }
}

/** The usage of a tool that has left the catalog stays in the store, in case it comes back. */
function byToolNumber(
  usage: readonly Usage[],
  tools: Catalog['tools'],
  dimensions = 0,
): Map<number, Queries> {
  const byName = new Map(usage.map(({ tool, tallies }) => [tool, tallies]))
  const numbered = new Map<number, Queries>()
  tools.forEach(({ name }, number) => {
    const tallies = byName.get(name)?.filter(({ sum }) => sum.length === dimensions) ?? []
    if (tallies.length === 0) return
    numbered.set(number, {
      sum: weightedSum(tallies.map(({ sum }) => ({ vector: new Float32Array(sum), weight: 1 }))),
      count: tallies.reduce((total, { count }) => total + count, 0),
    })
  })
  return numbered
}
