import type * as z from 'zod'
import { LIMITS } from '../common/limits.js'
import { type Hit, type Match, rank, takeInTurns } from '../ranking/rank.js'
import { type EmbeddedStep, scoreSteps } from '../ranking/score.js'
import type { Snapshot } from '../snapshot/open.js'
import type { Format } from '../tool/formats.js'
import { estimateTokens } from '../tool/tokens.js'
import { type Reading, readQueries } from './read-queries.js'
import { type FoundTool, replyEnd, type SearchReply, toResult } from './reply.js'
import type { searchRequest } from './request.js'
import type { Served } from './served.js'
import { findByName, type View } from './view.js'

type Request = z.output<typeof searchRequest>

const DEFAULT_LIMIT = 5

const HINTS = {
  noTools:
    'There are no tools to search. Loosen the filter, profile or exclusions, if there are any.',
  noMatch:
    'No tool fits. Try once more with the action and the thing it acts on, or go on without a tool.',
  overBudget:
    'The best tool’s definition alone is over maxTokens. Raise it, or ask for detail "summary".',
}

/** Answers one search from what the request may see. */
export async function findTools(
  request: Request,
  served: Served,
  view: View,
  reading: Reading,
): Promise<SearchReply<Format>> {
  const { snapshot } = served
  const { format, detail, exclude = [] } = request
  const held = new Set(exclude.map((name) => findByName(snapshot, view, name)))
  const notHeld = (list: Uint32Array) =>
    held.size > 0 ? list.filter((tool) => !held.has(tool)) : list
  const included = [
    ...[...notHeld(view.system), ...notHeld(view.pinned)].map(snapshot.tool),
    ...view.provided.filter(({ name }) => !exclude.includes(name)),
  ].map((tool) => toResult(tool, format, detail))

  const list = notHeld(view.searchable)
  if (list.length === 0) {
    return {
      match: 'none',
      tools: [],
      included,
      hint: HINTS.noTools,
      ...replyEnd(snapshot.id, served.degraded),
    }
  }

  const context = request.context?.trim()
  const { queries, degraded } = await readQueries(
    [request.query, context || []].flat(),
    snapshot,
    reading,
  )
  const contextSteps = context ? queries.pop() : undefined
  const { match, hits } = await reading.stopwatch('rank', () =>
    rankQueries(snapshot, queries, contextSteps, list, request),
  )
  const tools = withinBudget(hits, snapshot, request)
  const hint = hits.length === 0 ? HINTS.noMatch : HINTS.overBudget
  return {
    match,
    tools,
    included,
    ...(tools.length === 0 && { hint }),
    ...replyEnd(snapshot.id, [...served.degraded, ...degraded]),
  }
}

/** Each query gets its best tool before any gets a second. */
function rankQueries(
  snapshot: Snapshot,
  queries: readonly EmbeddedStep[][],
  contextSteps: EmbeddedStep[] | undefined,
  list: Uint32Array,
  { limit, minScore = 0, dropOff = 0 }: Request,
): { match: Match; hits: Hit[] } {
  const context = contextSteps && scoreSteps(snapshot, contextSteps, list)
  const depth = limit ?? Math.max(DEFAULT_LIMIT, queries.length)
  const ranked = queries.map((steps) => rank(snapshot, steps, { list, limit: depth, context }))
  const kept = ranked.map(({ hits }) =>
    hits.filter(({ score }) => score >= Math.max(minScore, dropOff * hits[0]!.score)),
  )

  const asked = ranked.reduce((sum, { named }) => sum + Math.max(1, named), 0)
  const most = limit ?? Math.min(LIMITS.results, Math.max(DEFAULT_LIMIT, asked))
  const hits = takeInTurns(kept, ({ tool }) => tool).slice(0, most)
  const allStrong = ranked.every(({ match }, i) => match === 'strong' && kept[i]!.length > 0)
  if (hits.length === 0) return { match: 'none', hits }
  return { match: allStrong ? 'strong' : 'weak', hits }
}

/** Stops at the first tool that does not fit, so that a worse tool never stands in for a better one. */
function withinBudget(
  hits: readonly Hit[],
  snapshot: Snapshot,
  { format, detail, explain, maxTokens }: Request,
): FoundTool<Format>[] {
  const tools: FoundTool<Format>[] = []
  let tokens = 0
  for (const { tool, score, parts } of hits) {
    const { definition, ...about } = toResult(snapshot.tool(tool), format, detail)
    if (maxTokens !== undefined) {
      tokens += estimateTokens(definition)
      if (tokens > maxTokens) break
    }
    const explained = explain && {
      meaning: rounded(parts.meaning),
      keywords: rounded(parts.keywords),
      name: rounded(parts.name),
    }
    tools.push({
      ...about,
      score: rounded(score),
      ...(explained && { explain: explained }),
      definition,
    })
  }
  return tools
}

function rounded(score: number): number {
  return Math.round(score * 10_000) / 10_000
}
