import { hash } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import type { Catalog } from '../catalog/catalog.js'
import type { Bytes } from '../common/bytes.js'
import { contentId, ID_LENGTH } from '../common/hash.js'
import type { OnProgress } from '../common/reporting.js'
import type { Embedder } from '../embedding/embedder.js'
import { checkDimensions, embedTexts } from '../embedding/embedder.js'
import type { Phrasebook } from '../ranking/borrowing.js'
import { openPhrasebook } from '../ranking/borrowing.js'
import type { Queries } from '../ranking/learning.js'
import {
  type ToolText,
  toolTextOf,
  VECTOR_RECIPE,
  type VectorPart,
  vectorParts,
} from '../ranking/tool-text.js'
import { dequantize, type Quantized, quantize, unit, weightedSum } from '../ranking/vectors.js'
import { writeSnapshot } from '../snapshot/write.js'
import type { Usage } from '../state/feedback.js'
import type { Store } from '../store/store.js'
import type { VectorCache } from './vector-cache.js'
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

const SEARCHES_PER_TURN = 100

/** Turns a catalog and its usage into a snapshot's bytes, embedding only the tools whose text is new. */
export async function compile(
  { tools, profiles, instructions }: Catalog,
  usage: readonly Usage[],
  { embedder, store, onProgress, signal }: CompileOptions,
): Promise<Compiled> {
  const texts = tools.map(toolTextOf)
  const ids = texts.map(vectorId)
  const weights = embedder.weights ?? embedder.id
  const cache = openVectorCache(store, weights)
  const { vectors, embedded } = await embedTools(texts, ids, {
    embedder,
    cache,
    onProgress,
    signal,
  })
  const phrasebook = embedder.phrasebook && openPhrasebook(await embedder.phrasebook())
  const lenders =
    phrasebook &&
    (await findLenders(ids, vectors, phrasebook, openVectorCache(store, `${weights} lenders`)))
  const bytes = writeSnapshot({
    model: embedder.id,
    tools,
    texts,
    vectors,
    profiles,
    instructions,
    usage: byToolNumber(usage, tools, vectors[0]?.values.length),
    borrowing: phrasebook && lenders && { phrasebook, lenders },
  })
  return { id: await contentId(bytes), bytes, embedded }
}

/** Each tool's nearest phrasebook tools. The search costs a third of an inference, so it is cached too. */
async function findLenders(
  ids: readonly string[],
  vectors: readonly Quantized[],
  phrasebook: Phrasebook,
  cache: VectorCache,
): Promise<number[][]> {
  const known = await cache.find(new Set(ids))
  const fresh = new Map<string, Quantized>()
  for (const [tool, id] of ids.entries()) {
    if (known.has(id)) continue
    const rows = Uint32Array.from(phrasebook.nearest(dequantize(vectors[tool]!)))
    fresh.set(id, { values: new Int8Array(rows.buffer), scale: 1 })
    // A server goes on answering while it indexes.
    if (fresh.size % SEARCHES_PER_TURN === 0) await setImmediate()
  }
  await cache.add(fresh)
  return ids.map((id) => [
    ...new Uint32Array((known.get(id) ?? fresh.get(id)!).values.slice().buffer),
  ])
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

export interface EmbedOptions {
  embedder: Embedder
  cache: VectorCache
  onProgress?: OnProgress
  /** Stops the work between batches. What was embedded stays in the cache. */
  signal?: AbortSignal
}

const TOOLS_PER_BATCH = 16
/** The most work that a killed build loses. */
const SAVE_EVERY_MS = 5000
/** Sources and common names recur from tool to tool. */
const TEXTS_REMEMBERED = 4096

/** Each tool's vector, and how many tools were not in the cache. */
async function embedTools(
  tools: readonly ToolText[],
  ids: readonly string[],
  options: EmbedOptions,
): Promise<{ vectors: Quantized[]; embedded: number }> {
  const known = await options.cache.find(new Set(ids))
  const missing = ids.flatMap((id, tool) =>
    known.has(id)
      ? []
      : [[id, vectorParts(tools[tool]!, options.embedder.phrasebook !== undefined)] as const],
  )
  await embedMissing([...new Map(missing)], known, options)
  return { vectors: ids.map((id) => known.get(id)!), embedded: missing.length }
}

/** Covers all that `vectorParts` reads, and costs less than calling it. Node's hash is the quickest. */
function vectorId({ name, source, description, aliases, examples, parameters }: ToolText): string {
  const text = [
    VECTOR_RECIPE,
    name,
    source,
    description,
    aliases,
    examples,
    parameters.map((it) => it.name),
  ]
  return hash('sha256', JSON.stringify(text)).slice(0, ID_LENGTH)
}

async function embedMissing(
  missing: readonly [id: string, parts: VectorPart[]][],
  known: Map<string, Quantized>,
  { embedder, cache, onProgress, signal }: EmbedOptions,
): Promise<void> {
  const recent = new LRUCache<string, Float32Array>({ max: TEXTS_REMEMBERED })
  const unsaved = new Map<string, Quantized>()
  let dimensions = known.values().next().value?.values.length
  let savedAt = Date.now()
  try {
    for (let start = 0; start < missing.length; start += TOOLS_PER_BATCH) {
      signal?.throwIfAborted()
      const batch = missing.slice(start, start + TOOLS_PER_BATCH)
      const texts = new Set(batch.flatMap(([, parts]) => parts.map(({ text }) => text)))
      const fresh = [...texts].filter((text) => !recent.get(text))
      const vectors = fresh.length > 0 ? await embedTexts(embedder, fresh, 'document') : []
      vectors.forEach((vector, i) => {
        dimensions ??= vector.length
        checkDimensions(embedder.id, vector, dimensions)
        recent.set(fresh[i]!, unit(vector))
      })
      for (const [id, parts] of batch) {
        const sum = weightedSum(
          parts.map(({ text, weight }) => ({ vector: recent.get(text)!, weight })),
        )
        known.set(id, quantize(unit(sum)))
        unsaved.set(id, known.get(id)!)
      }
      onProgress?.({
        task: 'Embedding',
        unit: 'tools',
        done: start + batch.length,
        total: missing.length,
      })
      if (Date.now() - savedAt < SAVE_EVERY_MS) continue
      await cache.add(unsaved)
      unsaved.clear()
      savedAt = Date.now()
    }
  } finally {
    await cache.add(unsaved)
  }
}
