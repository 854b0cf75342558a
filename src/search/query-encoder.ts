import { LRUCache } from 'lru-cache'
import { textId } from '../common/hash.js'
import { type Embedder, embedTexts } from '../embedding/embedder.js'
import { unit } from '../ranking/vectors.js'

/** Gives each text's unit vector. */
export type QueryEncoder = (texts: string[]) => Promise<Float32Array[]>

/** About 15 MB with the default model. */
const VECTORS_KEPT = 10_000
const KEEP_MS = 30 * 60 * 1000

/** Caches vectors by the hash of their text. Requests that miss at the same time share one inference. */
export function createQueryEncoder(embedder: Embedder): QueryEncoder {
  const cache = new LRUCache<string, Promise<Float32Array>>({ max: VECTORS_KEPT, ttl: KEEP_MS })

  return (texts) => {
    const keys = texts.map((text) => textId(`${embedder.id}\n${text}`))
    const vectors = new Map(keys.map((key) => [key, cache.get(key)]))
    const missing = [...vectors.keys()].filter((key) => !vectors.get(key))
    if (missing.length > 0) {
      const embedding = embedTexts(
        embedder,
        missing.map((key) => texts[keys.indexOf(key)]!),
        'query',
      )
      missing.forEach((key, i) => {
        const vector = embedding.then((all) => unit(all[i]!))
        vector.catch(() => cache.delete(key))
        cache.set(key, vector)
        vectors.set(key, vector)
      })
    }
    return Promise.all(keys.map((key) => vectors.get(key)!))
  }
}
