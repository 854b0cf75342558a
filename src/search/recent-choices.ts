import { LRUCache } from 'lru-cache'
import { textId } from '../common/hash.js'
import type { Chosen } from './choose.js'

/**
 * Lets a repeated request skip ranking. An answer is reused only over the very same list, which
 * stands for one snapshot as one kind of caller sees it. A degraded answer is not kept.
 */
export type RecentChoices = (
  asked: unknown,
  list: Uint32Array,
  choose: () => Promise<Chosen>,
) => Promise<Chosen>

/** Counted in chosen tools: a few megabytes. */
const CHOICES_KEPT = 20_000

export function createRecentChoices(): RecentChoices {
  const kept = new LRUCache<string, Chosen>({
    maxSize: CHOICES_KEPT,
    sizeCalculation: ({ choices }) => 1 + choices.length,
  })
  const listNumbers = new WeakMap<Uint32Array, number>()
  let lists = 0

  return async (asked, list, choose) => {
    if (!listNumbers.has(list)) listNumbers.set(list, lists++)
    const key = textId(JSON.stringify([listNumbers.get(list), asked]))
    const chosen = kept.get(key) ?? (await choose())
    if (chosen.degraded.length === 0) kept.set(key, chosen)
    return chosen
  }
}
