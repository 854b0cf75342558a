import type { Store } from '../../src/store/store.js'

/**
 * A Worker drops a request's I/O once it has answered, and the promise then never settles. A slow
 * read outlives its request by design, and later requests wait for it, so it is kept alive.
 */
export function keptAlive(store: Store, waitUntil: (work: Promise<unknown>) => void): Store {
  const kept = <Result>(work: Promise<Result>) => {
    waitUntil(Promise.allSettled([work]))
    return work
  }
  return {
    ...store,
    get: (key) => kept(store.get(key)),
    increment: (key, ttlMs) => kept(store.increment(key, ttlMs)),
  }
}
