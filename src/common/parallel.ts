import pMap from 'p-map'

/** Hides a remote store's latency without running out of sockets or file handles. */
const STORE_CALLS_AT_ONCE = 16

export function inParallel<Item, Result>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return pMap(items, work, { concurrency: STORE_CALLS_AT_ONCE })
}
