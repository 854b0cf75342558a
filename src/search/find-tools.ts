import type * as z from 'zod'
import { toolsCalled } from '../ranking/names.js'
import type { Snapshot } from '../snapshot/open.js'
import type { Format } from '../tool/formats.js'
import { estimateTokens } from '../tool/tokens.js'
import { type Choice, choose } from './choose.js'
import { type Reading, readQueries } from './read-queries.js'
import type { RecentChoices } from './recent-choices.js'
import { type FoundTool, replyEnd, type SearchReply, toResult } from './reply.js'
import type { searchRequest } from './request.js'
import type { Served } from './served.js'
import { findByName, type View } from './view.js'

type Request = z.output<typeof searchRequest>

const HINTS = {
  noTools:
    'There are no tools to search. Loosen the filter, profile or exclusions, if there are any.',
  noMatch:
    'No tool fits. Try once more with the action and the thing it acts on, or go on without a tool.',
  included: 'The tools that fit are among those included with every search.',
  overBudget:
    'The best tool’s definition alone is over maxTokens. Raise it, or ask for detail "summary".',
}

/** Answers one search from what the request may see. */
export async function findTools(
  request: Request,
  served: Served,
  view: View,
  { recent, ...reading }: Reading & { recent: RecentChoices },
): Promise<SearchReply<Format>> {
  const { snapshot } = served
  const { format, detail, exclude = [] } = request
  const notHeld = withoutHeld(snapshot, view, exclude)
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

  const { query, context, limit, minScore, dropOff } = request
  const { match, choices, degraded } = await recent(
    [query, context, limit, minScore, dropOff],
    list,
    async () => {
      const read = await readRequest(request, snapshot, list, reading)
      const options = { list, pinned: view.pinned, context: read.context, limit, minScore, dropOff }
      const chosen = await reading.stopwatch('rank', () => choose(snapshot, read.queries, options))
      return { ...chosen, degraded: read.degraded }
    },
  )
  const tools = withinBudget(choices, snapshot, request)
  const whyNoChoice = match === 'none' ? HINTS.noMatch : HINTS.included
  const hint = choices.length === 0 ? whyNoChoice : HINTS.overBudget
  return {
    match,
    tools,
    included,
    ...(tools.length === 0 && { hint }),
    ...replyEnd(snapshot.id, [...served.degraded, ...degraded]),
  }
}

/** Takes the tools that the agent already holds out of a list, and those that a provided tool replaces. */
export function withoutHeld(snapshot: Snapshot, view: View, exclude: readonly string[] = []) {
  const replaced = view.provided.flatMap(({ name }) =>
    [...toolsCalled(snapshot.names, name)].filter((tool) => snapshot.tool(tool).name === name),
  )
  const held = new Set([...exclude.map((name) => findByName(snapshot, view, name)), ...replaced])
  held.delete(undefined)
  return (list: Uint32Array) => (held.size > 0 ? list.filter((tool) => !held.has(tool)) : list)
}

export async function readRequest(
  request: Request,
  snapshot: Snapshot,
  list: Uint32Array,
  reading: Reading,
) {
  const hasContext = Boolean(request.context?.trim())
  const texts = [request.query, hasContext ? request.context! : []].flat()
  const { queries, degraded } = await readQueries(texts, snapshot, list, reading)
  return { context: hasContext ? queries.pop() : undefined, queries, degraded }
}

/** Stops at the first tool that does not fit, so that a worse tool never stands in for a better one. */
function withinBudget(
  choices: readonly Choice[],
  snapshot: Snapshot,
  { format, detail, explain, maxTokens }: Request,
): FoundTool<Format>[] {
  const tools: FoundTool<Format>[] = []
  let tokens = 0
  for (const { tool, score, parts, prerequisiteOf } of choices) {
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
      ...(prerequisiteOf !== undefined && { prerequisiteOf: snapshot.tool(prerequisiteOf).name }),
      ...(explained && { explain: explained }),
      definition,
    })
  }
  return tools
}

function rounded(score: number): number {
  return Math.round(score * 10_000) / 10_000
}
