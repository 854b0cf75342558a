import { endsWithin } from '../common/wait.js'
import { lengthOf } from '../ranking/vectors.js'
import type { Store } from '../store/store.js'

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
