import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { ID_LENGTH } from '../common/hash.js'
import type { OnProgress } from '../common/progress.js'
import { checkDimensions, type Embedder, embedTexts } from '../embedding/embedder.js'
import { type ToolText, VECTOR_RECIPE, type VectorPart, vectorParts } from '../ranking/tool-text.js'
import { type Quantized, quantize, unit, weightedSum } from '../ranking/vectors.js'
import type { VectorCache } from './vector-cache.js'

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
export async function embedTools(
  tools: readonly ToolText[],
  options: EmbedOptions,
): Promise<{ vectors: Quantized[]; embedded: number }> {
  const ids = tools.map(vectorId)
  const known = await options.cache.find(new Set(ids))
  const missing = ids.flatMap((id, tool) =>
    known.has(id) ? [] : [[id, vectorParts(tools[tool]!)] as const],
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
