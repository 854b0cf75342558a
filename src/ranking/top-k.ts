/** The `k` listed tools with the highest scores, best first. A tie goes to the one listed first. */
export function topK(scores: Float32Array, list: Uint32Array, k: number): number[] {
  const best: number[] = []
  let floor = Number.NEGATIVE_INFINITY
  for (let i = 0; i < list.length; i++) {
    const tool = list[i]!
    const score = scores[tool]!
    if (score <= floor) continue
    let place = best.length
    while (place > 0 && scores[best[place - 1]!]! < score) place--
    best.splice(place, 0, tool)
    if (best.length > k) best.pop()
    if (best.length === k) floor = scores[best[k - 1]!]!
  }
  return best
}

/** The highest score among the listed tools, or 0 if none is positive. */
export function bestOf(scores: Float32Array, list: Uint32Array): number {
  let best = 0
  for (let i = 0; i < list.length; i++) {
    const score = scores[list[i]!]!
    if (score > best) best = score
  }
  return best
}

/** Every list's first item, then every list's second, and so on, without repeats. */
export function takeInTurns<T>(
  lists: readonly (readonly T[])[],
  identify: (item: T) => unknown = (item) => item,
): T[] {
  const taken = new Map<unknown, T>()
  const longest = Math.max(0, ...lists.map((items) => items.length))
  for (let turn = 0; turn < longest; turn++) {
    for (const items of lists) {
      const item = items[turn]
      if (item !== undefined && !taken.has(identify(item))) taken.set(identify(item), item)
    }
  }
  return [...taken.values()]
}
