import type { Bytes } from '../common/bytes.js'

/**
 * Where building and searching meet: bytes under keys. A key is made of letters, digits, `_`, `-`
 * and `.`, in parts joined by `/`. A value is a few megabytes at most.
 */
export interface Store {
  /** Names the store in messages. */
  readonly location: string
  get(key: string): Promise<Bytes | undefined>
  /** Makes the key hold the value, whole or not at all, and marks it as just written. */
  put(key: string, value: Bytes): Promise<void>
  /** Writes only if the key holds `expected`, or nothing when that is undefined. */
  swap(key: string, expected: Bytes | undefined, value: Bytes): Promise<boolean>
  /** The keys under a prefix that ends in `/`, in no order. */
  list(prefix: string): Promise<string[]>
  /** Removes the key, unless it was written in the past `spareMs`. Check and removal are one step. */
  remove(key: string, options?: { spareMs?: number }): Promise<void>
}

/** The part of a store under a prefix, as a store of its own. */
export function storeWithin(store: Store, prefix: `${string}/`): Store {
  return {
    location: `${store.location}/${prefix.slice(0, -1)}`,
    get: (key) => store.get(prefix + key),
    put: (key, value) => store.put(prefix + key, value),
    swap: (key, expected, value) => store.swap(prefix + key, expected, value),
    list: async (inner) =>
      (await store.list(prefix + inner)).map((key) => key.slice(prefix.length)),
    remove: (key, options) => store.remove(prefix + key, options),
  }
}
