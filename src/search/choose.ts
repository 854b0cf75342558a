import type { Degraded } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { Match } from '../ranking/match.js'
import { isListed } from '../ranking/postings.js'
import { type Hit, type Query, rank } from '../ranking/rank.js'
import { scoreSteps } from '../ranking/score.js'
import { takeInTurns } from '../ranking/top-k.js'
import type { Snapshot } from '../snapshot/open.js'
import { prerequisitesOf } from './prerequisites.js'

export interface Choice extends Hit {
  /** The chosen tool that needs this one first. */
  prerequisiteOf?: number
}

export interface Chosen {
  match: Match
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
  if (kept.every((hits) => hits.length === 0)) return { match: 'none', choices: [] }

  const leaders = kept.map((hits, i) => hits.slice(0, Math.max(1, queries[i]!.named.length)))
  const needed = leaders.flatMap((hits, i) => {
    const text = queries[i]!.steps.map((step) => step.text).join(' ')
    return hits.flatMap(({ tool }) =>
      prerequisitesOf(snapshot, tool, list, text).map((first) => ({
        ...ranked[i]!.hitOf(first),
        prerequisiteOf: tool,
      })),
    )
  })
  const unpinned = (hits: Choice[]) => hits.filter(({ tool }) => !isListed(pinned, tool))
  const choices = unpinned(takeInTurns(kept, ({ tool }) => tool)).slice(0, limit)
  const allStrong = ranked.every(({ match }, i) => match === 'strong' && kept[i]!.length > 0)
  return {
    match: allStrong ? 'strong' : 'weak',
    choices: withPrerequisites(choices, unpinned(leaders.flat()), unpinned(needed), limit),
  }
}

/** A prerequisite keeps its place if it has one, and otherwise takes that of the last runner-up. */
function withPrerequisites(
  choices: Choice[],
  leaders: readonly Hit[],
  needed: readonly Choice[],
  limit: number,
): Choice[] {
  if (needed.length === 0) return choices
  const leading = new Set(leaders.map(({ tool }) => tool))
  const room = Math.min(limit - leading.size, Math.ceil(PREREQUISITE_SHARE * limit))
  const wanted = takeInTurns(
    [needed.filter(({ tool }) => !leading.has(tool))],
    ({ tool }) => tool,
  ).slice(0, Math.max(0, room))
  const marked = new Map(wanted.map((choice) => [choice.tool, choice]))
  const runnersUp = choices.filter(({ tool }) => !leading.has(tool) && !marked.has(tool))
  const dropped = new Set(runnersUp.slice(Math.max(0, limit - leading.size - marked.size)))
  const staying = choices
    .filter((choice) => !dropped.has(choice))
    .map((choice) => marked.get(choice.tool) ?? choice)
  return [...new Set([...staying, ...wanted])]
}
