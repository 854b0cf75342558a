import { LRUCache } from 'lru-cache'
import type * as z from 'zod'
import { isInconclusive } from '../common/errors.js'
import { textId } from '../common/hash.js'
import { namesListedIn, toolsCalled, toolsNamed } from '../ranking/names.js'
import { isListed } from '../ranking/postings.js'
import type { FoundTool, SearchReply } from '../schema/replies.js'
import type { searchRequest } from '../schema/requests.js'
import type { Snapshot } from '../snapshot/open.js'
import type { Format } from '../tool/formats.js'
import { estimateTokens } from '../tool/formats.js'
import { replyEnd, toResult } from './browse.js'
import type { Chosen } from './choose.js'
import { type Choice, choose } from './choose.js'
import { type QueryReader, readQueries } from './read-queries.js'
import type { Served } from './view.js'
import { findByName, type View } from './view.js'

type Request = z.output<typeof searchRequest>

const HINTS = {
  noTools:
    'There are no tools to search. Loosen the filter, profile or exclusions, if there are any.',
  noMatch:
    'No tool fits. Try once more with the action and the thing it acts on, or go on without a tool.',
  inconclusive:
    'The search is degraded, so it is not known whether a tool fits. Try again shortly.',
  included: 'The tools that fit are among those included with every search.',
  overBudget:
    'The best tool’s definition alone is over maxTokens. Raise it, or ask for detail "summary".',
}

/** Answers one search from what the request may see. */
export async function findTools(
  request: Request,
  served: Served,
  view: View,
  { recent, ...reader }: QueryReader & { recent: RecentChoices },
): Promise<SearchReply<Format>> {
  const { snapshot } = served
  const { format, detail, exclude = [] } = request
  const notExcluded = withoutExcluded(snapshot, view, exclude)
  const included = [
    ...[...notExcluded(view.system), ...notExcluded(view.pinned)].map(snapshot.tool),
    ...view.provided.filter(({ name }) => !exclude.includes(name)),
  ].map((tool) => toResult(tool, format, detail))

  const list = notExcluded(view.searchable)
  if (list.length === 0) {
    return {
      match: 'none',
      ...(Array.isArray(request.query) && { matches: request.query.map(() => 'none' as const) }),
      tools: [],
      included,
      hint: isInconclusive(served.degraded) ? HINTS.inconclusive : HINTS.noTools,
      ...namesNotGiven(request, snapshot, view, list, []),
      ...replyEnd(snapshot.id, served.degraded),
    }
  }

  const { query, context, limit, minScore, dropOff } = request
  const { match, matches, choices, degraded } = await recent(
    [query, context, limit, minScore, dropOff],
    list,
    async () => {
      const read = await readRequest(request, snapshot, list, reader)
      const options = { list, pinned: view.pinned, context: read.context, limit, minScore, dropOff }
      const chosen = await reader.stopwatch('rank', () => choose(snapshot, read.queries, options))
      return { ...chosen, degraded: read.degraded }
    },
  )
  const tools = withinBudget(choices, snapshot, request)
  const reasons = [...served.degraded, ...degraded]
  const whyNoMatch = isInconclusive(reasons) ? HINTS.inconclusive : HINTS.noMatch
  const whyNoChoice = match === 'none' ? whyNoMatch : HINTS.included
  const hint = choices.length === 0 ? whyNoChoice : HINTS.overBudget
  const names = namesNotGiven(request, snapshot, view, list, choices.slice(0, tools.length))
  // What is merely near a name that no tool has is no strong answer.
  const isGuess =
    match === 'strong' &&
    names.missing &&
    [query].flat().some((text) => namesListedIn(snapshot.names, text, list)?.named.length === 0)
  return {
    match: isGuess ? 'weak' : match,
    ...(Array.isArray(query) && { matches: [...matches] }),
    tools,
    included,
    ...(tools.length === 0 && { hint }),
    ...names,
    ...replyEnd(snapshot.id, reasons),
  }
}

/** Of the tools that a request asks for by name: those that do not exist, and those that did not fit. */
function namesNotGiven(
  { query }: Request,
  snapshot: Snapshot,
  view: View,
  list: Uint32Array,
  given: readonly Choice[],
): Pick<SearchReply, 'missing' | 'omitted'> {
  // A tool that a failed check has hidden may well exist.
  if (view.hasFailedCheck) return {}
  const lists = [query].flat().flatMap((text) => namesListedIn(snapshot.names, text, list) ?? [])
  const isHeld = (name: string) =>
    [view.searchable, view.system].some((it) => toolsNamed(snapshot.names, name, it).length > 0) ||
    view.provided.some((tool) => tool.name === name)
  const isGiven = (tool: number) =>
    isListed(view.pinned, tool) || given.some((it) => it.tool === tool)
  const missing = new Set(lists.flatMap(({ unknown }) => unknown).filter((name) => !isHeld(name)))
  const omitted = new Set(
    lists
      .flatMap(({ named }) => named)
      .filter((tools) => !tools.some(isGiven))
      .map(([tool]) => snapshot.tool(tool!).name),
  )
  return {
    ...(missing.size > 0 && { missing: [...missing] }),
    ...(omitted.size > 0 && { omitted: [...omitted] }),
  }
}

/** Takes the tools that the agent already holds out of a list, and those that a provided tool replaces. */
export function withoutExcluded(snapshot: Snapshot, view: View, exclude: readonly string[] = []) {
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
  reader: QueryReader,
) {
  const hasContext = Boolean(request.context?.trim())
  const texts = [request.query, hasContext ? request.context! : []].flat()
  const { queries, degraded } = await readQueries(texts, snapshot, list, reader)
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

/**
 * Lets a repeated request skip ranking. An answer is reused only over the very same list, which
 * stands for one snapshot as one kind of caller sees it. A degraded answer is not kept.
 */
export type RecentChoices = (
  asked: unknown,
  list: Uint32Array,
  choose: () => Promise<Chosen>,
) => Promise<Chosen>

/** How many chosen tools the cache holds in all. They take a few megabytes. */
const CHOICES_KEPT = 20_000

export function createRecentChoices(): RecentChoices {
  const kept = new LRUCache<string, Chosen>({
    maxSize: CHOICES_KEPT,
    sizeCalculation: ({ choices }) => 1 + choices.length,
  })
  const listNumbers = new WeakMap<Uint32Array, number>()
  let lists = 0

  return async (asked, list, choose) => {
    if (!listNumbers.has(list)) listNumbers.set(list, lists++)
    const key = textId(JSON.stringify([listNumbers.get(list), asked]))
    const chosen = kept.get(key) ?? (await choose())
    if (chosen.degraded.length === 0) kept.set(key, chosen)
    return chosen
  }
}
