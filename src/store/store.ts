import { createQueues } from '../common/async.js'
import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'

/**
 * Where building and searching meet: bytes under keys. A key is made of letters, digits, `_`, `-`
 * and `.`, in parts joined by `/`. A value is a few megabytes at most.
 */
export interface Store {
  /** Names the store in messages. */
  readonly location: string
  get(key: string): Promise<Bytes | undefined>
  /**
   * Makes the key hold the value, whole or not at all, and marks it as just written. With `ttlMs`
   * it is a cache entry, which expires and is never listed. Use a key in one way or the other.
   */
  put(key: string, value: Bytes, options?: { ttlMs?: number }): Promise<void>
  /** Writes only if the key holds `expected`, or nothing when that is undefined. */
  swap(key: string, expected: Bytes | undefined, value: Bytes): Promise<boolean>
  /** The keys under a prefix that ends in `/`, in no order. */
  list(prefix: string): Promise<string[]>
  /** Removes the key, unless it was written in the past `spareMs`. Check and removal are one step. */
  remove(key: string, options?: { spareMs?: number }): Promise<void>
  /**
   * Adds one to a counter in one step, and returns the count. The counter ends `ttlMs` after its
   * first increment. Counters are apart from values: no other method sees them.
   */
  increment(key: string, ttlMs: number): Promise<number>
}

/** The part of a store under a prefix, as a store of its own. */
export function storeWithin(store: Store, prefix: `${string}/`): Store {
  return {
    location: `${store.location}/${prefix.slice(0, -1)}`,
    get: (key) => store.get(prefix + key),
    put: (key, value, options) => store.put(prefix + key, value, options),
    swap: (key, expected, value) => store.swap(prefix + key, expected, value),
    list: async (inner) =>
      (await store.list(prefix + inner)).map((key) => key.slice(prefix.length)),
    remove: (key, options) => store.remove(prefix + key, options),
    increment: (key, ttlMs) => store.increment(prefix + key, ttlMs),
  }
}

const ATTEMPTS = 50
/** Writers that collide wait a random time, whose limit grows until hundreds of them are spread out. */
const BACK_OFF_MS = { first: 5, growth: 1.5, most: 1000 }

const queues = new WeakMap<Store, ReturnType<typeof createQueues>>()

/**
 * Replaces a value with what `change` makes of it, running `change` again whenever another writer
 * gets in first. Writers in one process take turns. False if `change` gives up by returning undefined.
 */
export function compareAndSet(
  store: Store,
  key: string,
  change: (before: Bytes | undefined) => Bytes | undefined | Promise<Bytes | undefined>,
): Promise<boolean> {
  if (!queues.has(store)) queues.set(store, createQueues())
  return queues.get(store)!(key, async () => {
    const { first, growth, most } = BACK_OFF_MS
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const before = await store.get(key)
      const after = await change(before)
      if (!after) return false
      if (await store.swap(key, before, after)) return true
      const wait = Math.random() * Math.min(most, first * growth ** attempt)
      await new Promise((resolve) => setTimeout(resolve, wait))
    }
    throw new ToolsiftError('conflict', `Other writers keep changing ${store.location}. Try again.`)
  })
}
