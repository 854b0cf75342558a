import { LRUCache } from 'lru-cache'
import type { Awaitable } from '../common/async.js'
import { endsWithin } from '../common/deadline.js'
import { textId } from '../common/hash.js'
import { type Embedder, embedTexts } from '../embedding/embedder.js'
import type { CALIBRATIONS } from '../ranking/settings.js'
import { lengthOf, unit } from '../ranking/vectors.js'
import type { Snapshot } from '../snapshot/open.js'
import type { Store } from '../store/store.js'

export interface QueryEncoder {
  /** Each text's unit vector, for a search of the listed tools. */
  encode(texts: string[], snapshot: Snapshot, list: Uint32Array): Promise<Float32Array[]>
  kind: keyof typeof CALIBRATIONS
  /** Whether it is toolsift's own model or table, which were trained on whole requests. */
  isTuned(): Awaitable<boolean>
  /** False only if the model is sure that it has never met the word. */
  isWord(word: string): Promise<boolean>
}

export interface EncoderOptions {
  /** A second cache level, which other instances see too. */
  shared?: SharedVectors
  now?: () => number
}

/** About 15 MB with the default model. */
const VECTORS_KEPT = 10_000
const FRESH_MS = 30 * 60 * 1000
/** If the model fails, a vector up to this old still serves. */
const LAST_RESORT_MS = 4 * 60 * 60 * 1000

/** Caches vectors by the hash of their text. Requests that miss at the same time share one inference. */
export function createQueryEncoder(
  embedder: Embedder,
  { shared, now = () => Date.now() }: EncoderOptions = {},
): QueryEncoder {
  const cache = new LRUCache<string, { vector: Float32Array; madeAt: number }>({
    max: VECTORS_KEPT,
  })
  const running = new Map<string, Promise<Float32Array>>()

  function cached(key: string, oldestMs: number): Float32Array | undefined {
    const entry = cache.get(key)
    return entry && now() - entry.madeAt <= oldestMs ? entry.vector : undefined
  }

  async function make(texts: ReadonlyMap<string, string>): Promise<Map<string, Float32Array>> {
    const found = (await shared?.find([...texts.keys()])) ?? new Map<string, Float32Array>()
    const keys = [...texts.keys()].filter((key) => !found.has(key))
    const embedded =
      keys.length > 0
        ? await embedTexts(
            embedder,
            keys.map((key) => texts.get(key)!),
            'query',
          )
        : []
    const made = new Map(keys.map((key, i) => [key, unit(embedded[i]!)]))
    await shared?.add(made)
    for (const [key, vector] of [...found, ...made]) cache.set(key, { vector, madeAt: now() })
    return new Map([...found, ...made])
  }

  function start(texts: ReadonlyMap<string, string>): void {
    const making = make(texts).finally(() => {
      for (const key of texts.keys()) running.delete(key)
    })
    for (const key of texts.keys()) {
      const vector = making.then(
        (vectors) => vectors.get(key)!,
        (error: unknown) => cached(key, LAST_RESORT_MS) ?? Promise.reject(error),
      )
      running.set(key, vector)
    }
  }

  function encode(texts: string[]): Promise<Float32Array[]> {
    const keys = texts.map((text) => textId(`${embedder.weights ?? embedder.id}\n${text}`))
    const known = keys.map((key) => cached(key, FRESH_MS) ?? running.get(key))
    const missing = new Map(keys.flatMap((key, i) => (known[i] ? [] : [[key, texts[i]!] as const])))
    if (missing.size > 0) start(missing)
    return Promise.all(keys.map((key, i) => known[i] ?? running.get(key)!))
  }

  // A model that cannot load is reported by `encode`.
  const isWord = async (word: string) => (await embedder.isWord?.(word).catch(() => true)) ?? true
  return { encode, isWord, kind: 'model', isTuned: () => embedder.phrasebook !== undefined }
}

/** Query vectors by key. A cache: it answers quickly or not at all, and never fails. */
export interface SharedVectors {
  find(keys: readonly string[]): Promise<Map<string, Float32Array>>
  add(vectors: ReadonlyMap<string, Float32Array>): Promise<void>
}

const KEEP_MS = 24 * 60 * 60 * 1000
/** Past this, running the model would have been quicker. */
const WAIT_MS = 100

export function sharedVectorsIn(store: Store): SharedVectors {
  return {
    async find(keys) {
      const found = new Map<string, Float32Array>()
      const reads = keys.map(async (key) => {
        const bytes = await store.get(`queries/${key}`)
        const vector = bytes && new Float32Array(new Uint8Array(bytes).buffer)
        // Damaged bytes do not make a unit vector.
        if (vector && Math.abs(lengthOf(vector) - 1) < 1e-5) found.set(key, vector)
      })
      await endsWithin(WAIT_MS, Promise.allSettled(reads))
      return new Map(found)
    },
    async add(vectors) {
      const writes = [...vectors].map(([key, vector]) =>
        store.put(`queries/${key}`, new Uint8Array(vector.slice().buffer), { ttlMs: KEEP_MS }),
      )
      await endsWithin(WAIT_MS, Promise.allSettled(writes))
    },
  }
}
