/** Numbered lists of tools, end to end. Each list is in rising order. */
export interface Postings {
  /** Where each list starts, and where the last one ends. */
  starts: Uint32Array
  tools: Uint32Array
}

export function packPostings(lists: readonly (readonly number[])[]): Postings {
  const starts = new Uint32Array(lists.length + 1)
  for (let i = 0; i < lists.length; i++) starts[i + 1] = starts[i]! + lists[i]!.length
  const tools = new Uint32Array(starts[lists.length]!)
  let at = 0
  for (const list of lists) for (const tool of list) tools[at++] = tool
  return { starts, tools }
}

/** A list by its number. -1 gives an empty one. */
export function postingsAt({ starts, tools }: Postings, list: number): Uint32Array {
  return list < 0 ? tools.subarray(0, 0) : tools.subarray(starts[list], starts[list + 1])
}

/** Adds a tool to the list under a key. Tools must come in rising order; a repeat is ignored. */
export function post<Key>(lists: Map<Key, number[]>, key: Key, tool: number): void {
  const list = lists.get(key)
  if (!list) lists.set(key, [tool])
  else if (list[list.length - 1] !== tool) list.push(tool)
}

/** The position of a number in a rising list, or -1. */
export function positionIn(list: ArrayLike<number>, wanted: number): number {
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
  return positionIn(list, tool) >= 0
}
