/** Numbered lists of tools, end to end. Each list is in rising order. */
export interface Postings {
  /** Where each list starts, and where the last one ends. */
  starts: Uint32Array
  tools: Uint32Array
}

/**
 * Sorts entries into their lists. The entries come in rising order of tool, and repeats count once.
 * `positions` says where each entry went.
 */
export function groupPostings(
  lists: ArrayLike<number>,
  tools: ArrayLike<number>,
  listCount: number,
): { postings: Postings; positions: Uint32Array } {
  const starts = new Uint32Array(listCount + 1)
  const lastTool = new Int32Array(listCount).fill(-1)
  const positions = new Uint32Array(lists.length)
  for (let i = 0; i < lists.length; i++) {
    const list = lists[i]!
    if (lastTool[list] !== tools[i]) starts[list + 1]!++
    lastTool[list] = tools[i]!
    positions[i] = starts[list + 1]! - 1
  }
  for (let list = 0; list < listCount; list++) starts[list + 1]! += starts[list]!

  const grouped = new Uint32Array(starts[listCount]!)
  for (let i = 0; i < lists.length; i++) {
    positions[i]! += starts[lists[i]!]!
    grouped[positions[i]!] = tools[i]!
  }
  return { postings: { starts, tools: grouped }, positions }
}

/** A list by its number. -1 gives an empty one. */
export function postingsAt({ starts, tools }: Postings, list: number): Uint32Array {
  return list < 0 ? tools.subarray(0, 0) : tools.subarray(starts[list], starts[list + 1])
}

/** The position of a number in a rising list, or -1. */
export function binarySearch(list: ArrayLike<number>, wanted: number): number {
  let low = 0
  let high = list.length
  while (low < high) {
    const middle = (low + high) >>> 1
    if (list[middle]! < wanted) low = middle + 1
    else high = middle
  }
  return list[low] === wanted ? low : -1
}

export function isListed(list: ArrayLike<number>, tool: number): boolean {
  return binarySearch(list, tool) >= 0
}

const masks = new WeakMap<Uint32Array, Uint8Array>()

/** How many of some tools are in a list. A word's rarity counts only those, so that hidden tools leave no trace. */
export function countListed(tools: Uint32Array, list: Uint32Array, toolCount: number): number {
  if (list.length === toolCount) return tools.length
  let mask = masks.get(list)
  if (!mask) {
    mask = new Uint8Array(toolCount)
    for (let i = 0; i < list.length; i++) mask[list[i]!] = 1
    masks.set(list, mask)
  }
  let count = 0
  for (let i = 0; i < tools.length; i++) count += mask[tools[i]!]!
  return count
}
