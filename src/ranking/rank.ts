import { namesIn } from './names.js'
import { blend, type EmbeddedStep, type RankingIndex, type Scores, scoreSteps } from './score.js'
import { RANKING } from './settings.js'
import { bestOf, topK } from './top-k.js'

export type Match = 'strong' | 'weak' | 'none'

export interface Hit {
  tool: number
  score: number
  /** What the score is made of. `name` lifts a tool that the query names above all others. */
  parts: { meaning: number; keywords: number; name: number }
}

export interface Ranked {
  match: Match
  /** Best first. Empty when nothing matches. */
  hits: Hit[]
  /** How many names the query gave. */
  named: number
}

export interface RankOptions {
  /** The tools that may be returned, in rising order. */
  list: Uint32Array
  /** The most hits wanted, unless the query names more. */
  limit: number
  /** From `scoreSteps`. */
  context?: Scores
}

/** Ranks the listed tools for one query. */
export function rank(
  index: RankingIndex,
  steps: readonly EmbeddedStep[],
  { list, limit, context }: RankOptions,
): Ranked {
  const scores = scoreSteps(index, steps, list)
  // Context may rescue a vague query, but chatter must not turn a good match into a poor one.
  const bestAlone = context ? bestOf(scores.total, list) : 0
  if (context) blend(scores, context, RANKING.contextShare, list)

  const groups = namesIn(index.names, steps.map(({ text }) => text).join(' '), list)
  const byScore = (a: number, b: number) => scores.total[b]! - scores.total[a]!
  const named = takeInTurns(groups.map((tools) => tools.sort(byScore)))
  const top = topK(scores.total, list, limit)
  const best = top.length > 0 ? scores.total[top[0]!]! : 0

  const hasVectors = steps.every(({ vector }) => vector)
  const match = named.length > 0 ? 'strong' : matchOf(Math.max(best, bestAlone), hasVectors)
  if (match === 'none') return { match, hits: [], named: 0 }

  const related = top.filter((tool) => scores.total[tool]! > 0)
  const hits = [...new Set([...named, ...related])]
    .slice(0, Math.max(limit, groups.length))
    .map((tool, place) => {
      const earned = scores.total[tool]!
      const keywords = scores.keywords[tool]!
      const score = place < named.length ? Math.max(1, best) : earned
      return { tool, score, parts: { meaning: earned - keywords, keywords, name: score - earned } }
    })
  return { match, hits, named: groups.length }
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

function matchOf(best: number, hasVectors: boolean): Match {
  // Shared words alone cannot show that a tool fits.
  if (!hasVectors) return best > 0 ? 'weak' : 'none'
  if (best < RANKING.noneBelow) return 'none'
  return best < RANKING.weakBelow ? 'weak' : 'strong'
}
