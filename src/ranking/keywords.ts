import { findString } from '../common/string-table.js'
import { type KeywordIndex, pairOf, rarityOf } from './keyword-index.js'
import { binarySearch, countListed, isListed, postingsAt } from './postings.js'
import { RANKING } from './settings.js'
import { bestOf } from './top-k.js'
import { joinedTermOf, runsOf, termsOfRun } from './words.js'

/** A text's words, looked up in an index. */
export interface Keywords {
  /** By number, in the text's order. -1 stands for a term that no listed tool has. */
  terms: number[]
  /** Terms of camelCase runs taken whole. */
  joined: number[]
  /** Positions in the index's pairs. */
  pairs: number[]
}

/** A term's number, or -1 if no listed tool has it: a hidden tool's words must not show in scores. */
export function findTerm({ terms, byTerm }: KeywordIndex, term: string, list: Uint32Array): number {
  const number = findString(terms, term)
  if (number < 0) return number
  const { starts, tools } = byTerm
  for (let at = starts[number]!; at < starts[number + 1]!; at++)
    if (isListed(list, tools[at]!)) return number
  return -1
}

export function readKeywords(index: KeywordIndex, text: string, list: Uint32Array): Keywords {
  const terms: number[] = []
  const joined: number[] = []
  for (const run of runsOf(text)) {
    for (const term of termsOfRun(run)) terms.push(findTerm(index, term, list))
    const whole = joinedTermOf(run)
    if (whole) joined.push(findTerm(index, whole, list))
  }
  const termCount = index.byTerm.starts.length - 1
  const pairs = new Set<number>()
  for (let i = 1; i < terms.length; i++) {
    if (terms[i - 1]! >= 0 && terms[i]! >= 0)
      pairs.add(binarySearch(index.pairs, pairOf(terms[i - 1]!, terms[i]!, termCount)))
  }
  pairs.delete(-1)
  return { terms, joined, pairs: [...pairs] }
}

export function joinKeywords(parts: readonly Keywords[]): Keywords {
  return {
    terms: parts.flatMap(({ terms }) => terms),
    joined: parts.flatMap(({ joined }) => joined),
    pairs: parts.flatMap(({ pairs }) => pairs),
  }
}

/** What keywords add to each listed tool's score. */
export function scoreKeywords(
  index: KeywordIndex,
  { terms, joined, pairs }: Keywords,
  list: Uint32Array,
  toolCount: number,
  weight: number,
): Float32Array {
  const { byTerm, weights, byPair } = index
  const scores = new Float32Array(toolCount)
  let attainable = 0
  for (const term of new Set([...terms, ...joined])) {
    const tools = postingsAt(byTerm, term)
    const start = byTerm.starts[term]!
    const rarity = rarityOf(countListed(tools, list, toolCount), list.length)
    // The stored weights hold the term's rarity in the whole catalog.
    const factor = rarity / rarityOf(tools.length, toolCount)
    attainable += rarity
    for (let i = 0; i < tools.length; i++) scores[tools[i]!]! += factor * weights[start + i]!
  }
  const damping = Math.min(RANKING.keywordDamping, RANKING.shortQueryDamping * attainable)
  const scale = weight / (bestOf(scores, list) + damping || 1)
  for (let i = 0; i < list.length; i++) scores[list[i]!]! *= scale
  if (pairs.length === 0) return scores

  const shared = new Float32Array(toolCount)
  const holders = pairs.map((pair) => postingsAt(byPair, pair))
  for (const tools of holders) {
    const listed = Math.max(1, countListed(tools, list, toolCount))
    const rarity = Math.log1p(list.length / listed) / Math.log1p(list.length)
    for (let i = 0; i < tools.length; i++) shared[tools[i]!]! += rarity
  }
  for (const tools of holders) {
    for (let i = 0; i < tools.length; i++) {
      const tool = tools[i]!
      scores[tool]! += (RANKING.pairWeight * shared[tool]!) / (shared[tool]! + 1)
      shared[tool] = 0
    }
  }
  return scores
}

/** The share of a text's terms that a tool has, with rare terms counting for more. */
export function coverage(
  { byTerm }: KeywordIndex,
  { terms }: Keywords,
  tool: number,
  list: Uint32Array,
  toolCount: number,
): number {
  let all = 0
  let had = 0
  for (const term of terms) {
    const tools = postingsAt(byTerm, term)
    const rarity = rarityOf(Math.max(1, countListed(tools, list, toolCount)), list.length)
    all += rarity
    if (isListed(tools, tool)) had += rarity
  }
  return had / (all || 1)
}
