import type { Degraded } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { Match } from '../ranking/match.js'
import { isListed } from '../ranking/postings.js'
import { type Hit, type Query, rank } from '../ranking/rank.js'
import { scoreSteps } from '../ranking/score.js'
import { RANKING } from '../ranking/settings.js'
import { takeInTurns } from '../ranking/top-k.js'
import type { Snapshot } from '../snapshot/open.js'
import { prerequisitesOf } from './prerequisites.js'

export interface Choice extends Hit {
  /** The chosen tool that needs this one first. */
  prerequisiteOf?: number
  /** It is an inferred lookup, which the tool did not ask for. */
  isGuess?: boolean
}

export interface Chosen {
  match: Match
  /** Each query's own. */
  matches: Match[]
  choices: Choice[]
  degraded: Degraded[]
}

export interface ChooseOptions {
  list: Uint32Array
  /** These count toward the match, but the caller gets them anyway, so they take no place. */
  pinned: Uint32Array
  context?: Query
  limit?: number
  minScore?: number
  dropOff?: number
}

const DEFAULT_LIMIT = 5
/** Prerequisites fill at most this share of the limit, which leaves room for the runners-up. */
const PREREQUISITE_SHARE = 0.5

/** Picks the tools for a request. Each query gets its best tool before any gets a second. */
export function choose(
  snapshot: Snapshot,
  queries: readonly Query[],
  options: ChooseOptions,
): Omit<Chosen, 'degraded'> {
  const { list, pinned, minScore = 0, dropOff = 0 } = options
  const asked = queries.reduce((sum, { named }) => sum + Math.max(1, named.length), 0)
  const limit = options.limit ?? Math.min(LIMITS.results, Math.max(DEFAULT_LIMIT, asked))
  const context = options.context && scoreSteps(snapshot, options.context, list)
  const ranked = queries.map((query) =>
    rank(snapshot, query, { list, limit: limit + pinned.length, context }),
  )
  const kept = ranked.map(({ hits }) =>
    hits.filter(({ score }) => score >= Math.max(minScore, dropOff * hits[0]!.score)),
  )
  const matches = ranked.map(({ match }, i) => (kept[i]!.length > 0 ? match : 'none'))
  if (matches.every((match) => match === 'none')) return { match: 'none', matches, choices: [] }

  const leaders = kept.map((hits, i) => hits.slice(0, Math.max(1, queries[i]!.named.length)))
  const needed = leaders.flatMap((hits, i) => {
    const text = queries[i]!.steps.map((step) => step.text).join(' ')
    return hits.flatMap(({ tool }) =>
      prerequisitesOf(snapshot, tool, list, text).map(({ first, isGuess }) => ({
        ...ranked[i]!.hitOf(first),
        prerequisiteOf: tool,
        isGuess,
      })),
    )
  })
  const unpinned = (hits: Choice[]) => hits.filter(({ tool }) => !isListed(pinned, tool))
  const choices = unpinned(takeInTurns(kept, ({ tool }) => tool)).slice(0, limit)
  // A runner-up that is near its query's best may be the right tool, so no guess displaces it.
  const contenders = kept.flatMap((hits) =>
    hits.filter(({ score }) => score > hits[0]!.score - RANKING.lookupGap),
  )
  const wanted = unpinned(needed)
  return {
    match: matches.every((match) => match === 'strong') ? 'strong' : 'weak',
    matches,
    choices: withPrerequisites(choices, unpinned(leaders.flat()), contenders, wanted, limit),
  }
}

/** A prerequisite keeps its place if it has one, and otherwise takes that of the last runner-up. */
function withPrerequisites(
  choices: Choice[],
  leaders: readonly Hit[],
  contenders: readonly Hit[],
  needed: readonly Choice[],
  limit: number,
): Choice[] {
  const isIn = (hits: readonly Hit[], { tool }: Hit) => hits.some((hit) => hit.tool === tool)
  const result = [...choices]
  let room = Math.ceil(PREREQUISITE_SHARE * limit)
  for (const choice of takeInTurns([needed], ({ tool }) => tool)) {
    if (room === 0 || isIn(leaders, choice)) continue
    let place = result.findIndex(({ tool }) => tool === choice.tool)
    if (place < 0 && result.length >= limit) {
      const last = result.findLastIndex((it) => !isIn(leaders, it) && !isIn(needed, it))
      if (last < 0 || (choice.isGuess && isIn(contenders, result[last]!))) continue
      result.splice(last, 1)
    }
    if (place < 0) place = result.length
    result[place] = choice
    room--
  }
  return result
}
