import pMap from 'p-map'

/** Runs `create` on first use and keeps the result. */
export function lazy<T>(create: () => T): () => T {
  let made: { value: T } | undefined
  return () => {
    made ??= { value: create() }
    return made.value
  }
}

/** Like `lazy`, for async work: callers share one attempt, and a failed one is not kept. */
export function lazyAsync<T>(create: () => Promise<T>): () => Promise<T> {
  let attempt: Promise<T> | undefined
  return () => {
    attempt ??= create().catch((error: unknown) => {
      attempt = undefined
      throw error
    })
    return attempt
  }
}

/** Hides a remote store's latency without running out of sockets or file handles. */
const STORE_CALLS_AT_ONCE = 16

export function inParallel<Item, Result>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return pMap(items, work, { concurrency: STORE_CALLS_AT_ONCE })
}

/** Runs `work` one at a time. All the calls that arrive during a run share the next one. */
export function coalesce<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<unknown> = Promise.resolve()
  let next: Promise<T> | undefined
  return () => {
    next ??= running.then(() => {
      next = undefined
      return work()
    })
    running = next.catch(() => {})
    return next
  }
}

export type Awaitable<T> = T | Promise<T>

/** Runs work one piece at a time for each key, in the order of asking. */
export function createQueues() {
  const last = new Map<string, Promise<unknown>>()
  return <T>(key: string, work: () => Promise<T>): Promise<T> => {
    const turn: Promise<T> = (last.get(key) ?? Promise.resolve()).then(work, work).finally(() => {
      if (last.get(key) === turn) last.delete(key)
    })
    last.set(key, turn)
    return turn
  }
}

const BUSY_MS = 10

/** Like `flatMap`, for long work in a server: it pauses often, so that other requests are answered. */
export async function flatMapWithPauses<Item, Result>(
  items: readonly Item[],
  work: (item: Item, index: number) => readonly Result[],
): Promise<Result[]> {
  const results: (readonly Result[])[] = []
  let pauseAt = performance.now() + BUSY_MS
  for (const [index, item] of items.entries()) {
    results.push(work(item, index))
    if (performance.now() < pauseAt) continue
    await new Promise((resolve) => setTimeout(resolve))
    pauseAt = performance.now() + BUSY_MS
  }
  return results.flat()
}
