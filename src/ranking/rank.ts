import { type Match, matchOf } from './match.js'
import {
  blend,
  type Embedded,
  type RankingIndex,
  type Score,
  type ScoredText,
  type Scores,
  scoreSteps,
} from './score.js'
import { RANKING } from './settings.js'
import { takeInTurns, topK } from './top-k.js'

export interface Query extends Embedded {
  /** For each name that the query gives, the tools that go by it. */
  named: number[][]
  isOnlyNames?: boolean
}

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
  /** Any listed tool's score, whether or not it is a hit. */
  hitOf(tool: number): Hit
}

export interface RankOptions {
  /** The tools that may be returned, in rising order. Not empty. */
  list: Uint32Array
  /** The most hits wanted, unless the query names more. */
  limit: number
  /** The scores of the user's own message, which are blended in. */
  context?: Scores & { texts: ScoredText[] }
}

/** Ranks the listed tools for one query. */
export function rank(
  index: RankingIndex,
  query: Query,
  { list, limit, context }: RankOptions,
): Ranked {
  const { steps, named, calibration } = query
  const own = scoreSteps(index, query, list)
  const scores = context ? blend(own, context, RANKING.contextShare, list) : own
  const top = best(scores, list, limit)
  const byScore = (a: number, b: number) => scores.exact(b).total - scores.exact(a).total
  const first = new Set(takeInTurns(named.map((tools) => tools.toSorted(byScore).slice(0, limit))))
  const nameScore = Math.max(1, top[0]!.total)

  function hitOf(tool: number): Hit {
    const { total, keywords } = scores.exact(tool)
    const score = first.has(tool) ? nameScore : total
    return { tool, score, parts: { meaning: total - keywords, keywords, name: score - total } }
  }

  const hasMeaning = steps.every(({ vector }) => vector)
  const related = top.filter(({ total, keywords }) => (hasMeaning ? total : keywords) > 0)
  const tools = [...new Set([...first, ...related.map(({ tool }) => tool)])]
  const match = judge()
  const hits = match === 'none' ? [] : tools.slice(0, Math.max(limit, named.length)).map(hitOf)
  return { match, hits, hitOf }

  function judge(): Match {
    if (first.size > 0) return 'strong'
    if (tools.length === 0) return 'none'
    // Shared words alone cannot show that a tool fits.
    if (!hasMeaning) return 'weak'
    const alone = matchOf(index, own.texts, list, calibration)
    // Context can rescue a vague query, but it cannot show that what the query asks for exists.
    return alone === 'none' &&
      context &&
      matchOf(index, context.texts, list, calibration) === 'strong'
      ? 'weak'
      : alone
  }
}

/** The `k` highest exact scores. Only a tool within the slack of the rough top k can be among them. */
function best(
  { rough, slack, exact }: Scores,
  list: Uint32Array,
  k: number,
): (Score & { tool: number })[] {
  const tools = topK(rough, list, k)
  if (slack > 0) {
    const floor = rough[tools.at(-1)!]! - slack
    tools.length = 0
    for (let i = 0; i < list.length; i++) if (rough[list[i]!]! >= floor) tools.push(list[i]!)
  }
  return tools
    .map((tool) => ({ tool, ...exact(tool) }))
    .sort((a, b) => b.total - a.total)
    .slice(0, k)
}
