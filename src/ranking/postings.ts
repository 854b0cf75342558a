import { findString, packStrings, type StringTable } from '../common/string-table.js'

/** For each key, the tools that have it, with a weight each. Flat arrays, ready to store. */
export interface Postings {
  keys: StringTable
  /** Where each key's entries start, and where the last ones end. */
  starts: Uint32Array
  tools: Uint32Array
  weights: Float32Array
}

export interface PostingList {
  tools: ArrayLike<number>
  weights: ArrayLike<number>
}

export function packPostings(lists: ReadonlyMap<string, PostingList>): Postings {
  const keys = [...lists.keys()].sort()
  const starts = new Uint32Array(keys.length + 1)
  keys.forEach((key, i) => {
    starts[i + 1] = starts[i]! + lists.get(key)!.tools.length
  })
  const tools = new Uint32Array(starts[keys.length]!)
  const weights = new Float32Array(tools.length)
  keys.forEach((key, i) => {
    tools.set(lists.get(key)!.tools, starts[i])
    weights.set(lists.get(key)!.weights, starts[i])
  })
  return { keys: packStrings(keys), starts, tools, weights }
}

export function findPostings(
  postings: Postings,
  key: string,
): { tools: Uint32Array; weights: Float32Array } {
  const found = findString(postings.keys, key)
  const [start, end] = found < 0 ? [0, 0] : [postings.starts[found], postings.starts[found + 1]]
  return {
    tools: postings.tools.subarray(start, end),
    weights: postings.weights.subarray(start, end),
  }
}
