import * as z from 'zod'
import { ToolsiftError } from '../common/errors.js'
import type { OnProgress } from '../common/reporting.js'
import type { Match } from '../ranking/match.js'
import type { ToolResult } from '../schema/replies.js'
import type { SearchService } from '../search/service.js'
import { estimateTokens } from '../tool/formats.js'
import { qualifiedName } from '../tool/name.js'

export interface Miss {
  query: string | string[]
  /** Needed tools that were not in the first five. `rank` is absent past the first ten. */
  missed: { name: string; rank?: number }[]
  /** The first five, which outranked them. */
  found: string[]
}

/** Quality figures are fractions of the queries that have an answer. */
export interface Evaluation {
  queries: number
  hitAt1: number
  recallAt5: number
  completeAt5: number
  mrr: number
  /** Estimated tokens of definitions: the whole catalog's, a search's on average, and the share saved. */
  tokens: { catalog: number; perSearch: number; saved: number }
  /** How many queries got each match level. */
  matches: Record<'answerable' | 'unanswerable', Record<Match, number>>
  /** Of the strong replies, how many held a needed tool; and how many replies held one in all. */
  found: { strong: number; all: number }
  /** How many lookups the queries' `needs` name, and how many of those were in the first five. */
  lookups: { needed: number; returned: number }
  misses: Miss[]
}

const SHOWN = 5
const RANKED = 10

type Searcher = Pick<SearchService, 'search' | 'listTools'>

/** Runs labelled queries through the same search that agents call. */
export async function evaluate(
  service: Searcher,
  labelled: readonly LabelledQuery[],
  onProgress?: OnProgress,
): Promise<Evaluation> {
  const catalog = await everyTool(service)
  const cases = resolveLabels(labelled, catalog)
  const matches = {
    answerable: { strong: 0, weak: 0, none: 0 },
    unanswerable: { strong: 0, weak: 0, none: 0 },
  }
  const outcomes: { ranks: number[]; tokens: number }[] = []
  const misses: Miss[] = []
  const found = { strong: 0, all: 0 }
  const lookups = { needed: 0, returned: 0 }

  for (const [done, labels] of cases.entries()) {
    const { query, needed } = labels
    const { match, tools, ranks } = await runCase(service, labels)
    onProgress?.({ task: 'Searching', unit: 'queries', done: done + 1, total: cases.length })
    matches[needed.length > 0 ? 'answerable' : 'unanswerable'][match]++
    if (ranks.some((rank) => rank <= SHOWN)) {
      found.all++
      if (match === 'strong') found.strong++
    }
    lookups.needed += labels.lookups.length
    lookups.returned += labels.lookups.filter((names) =>
      tools.some(({ name }) => names.includes(name)),
    ).length
    if (needed.length > 0) outcomes.push({ ranks, tokens: tokensOf(tools) })
    const missed = ranks.flatMap((rank, i) =>
      rank > SHOWN ? [{ name: needed[i]![0]!, ...(rank <= RANKED && { rank }) }] : [],
    )
    if (missed.length > 0) misses.push({ query, missed, found: tools.map(({ name }) => name) })
  }

  const mean = (measure: (ranks: number[], tokens: number) => number | boolean) =>
    outcomes.reduce((sum, { ranks, tokens }) => sum + Number(measure(ranks, tokens)), 0) /
    (outcomes.length || 1)
  const perSearch = Math.round(mean((_, tokens) => tokens))
  const catalogTokens = tokensOf(catalog)
  return {
    queries: cases.length,
    hitAt1: mean((ranks) => ranks.includes(1)),
    recallAt5: mean((ranks) => ranks.filter((rank) => rank <= SHOWN).length / ranks.length),
    completeAt5: mean((ranks) => ranks.every((rank) => rank <= SHOWN)),
    mrr: mean((ranks) => 1 / Math.min(...ranks)),
    tokens: { catalog: catalogTokens, perSearch, saved: 1 - perSearch / (catalogTokens || 1) },
    matches,
    found,
    lookups,
    misses,
  }
}

/** Reports each labelled query as past use of its tools, as an agent would have. */
export async function replayUsage(
  service: Pick<SearchService, 'feedback' | 'listTools'>,
  usage: readonly LabelledQuery[],
  onProgress?: OnProgress,
): Promise<void> {
  const cases = resolveLabels(usage, await everyTool(service))
  for (const [done, { query, needed, placed }] of cases.entries()) {
    for (const [tool] of needed)
      await placed(service.feedback({ query: [query].flat().join('\n'), tool: tool! }))
    onProgress?.({ task: 'Replaying', unit: 'queries', done: done + 1, total: cases.length })
  }
}

/** The five that an agent would get decide the figures. A longer search only places the misses. */
async function runCase(service: Searcher, { query, context, needed, placed }: Case) {
  const { match, tools } = await placed(service.search({ query, context, limit: SHOWN }))
  const ranksIn = (found: readonly string[]) =>
    needed.map(
      (names) => found.findIndex((name) => names.includes(name)) + 1 || Number.POSITIVE_INFINITY,
    )
  const shown = tools.map(({ name }) => name)
  if (ranksIn(shown).every(Number.isFinite)) return { match, tools, ranks: ranksIn(shown) }
  const longer = await service.search({ query, context, limit: RANKED, detail: 'summary' })
  return {
    match,
    tools,
    ranks: ranksIn([...new Set([...shown, ...longer.tools.map(({ name }) => name)])]),
  }
}

function tokensOf(tools: readonly ToolResult[]): number {
  return tools.reduce((sum, { definition }) => sum + estimateTokens(definition), 0)
}

export const labelledQuery = z.object({
  query: z.union([z.string(), z.array(z.string())], 'must be a string, or a list of strings'),
  context: z.string().optional(),
  tools: z.array(z.string(), 'must list the tools that the query needs, or be [] if none fits'),
  /** The tools that look up the ids that those take. They count apart from recall. */
  needs: z.array(z.string()).optional(),
})

/** A query and every tool that it needs, by either name. No tools means that nothing fits. */
export type LabelledQuery = z.output<typeof labelledQuery> & {
  /** Where it came from, for messages. */
  place?: () => string
}

export interface Case extends Omit<LabelledQuery, 'tools' | 'needs' | 'place'> {
  /** For each label, the tools that it may mean. */
  needed: string[][]
  lookups: string[][]
  /** Runs a request for this case, so that a fault in it names its place. */
  placed<Reply>(asking: Promise<Reply>): Promise<Reply>
}

async function everyTool(service: Pick<SearchService, 'listTools'>): Promise<ToolResult[]> {
  const tools: ToolResult[] = []
  let cursor: string | undefined
  do {
    const page = await service.listTools({ cursor, limit: 1000, detail: 'full' })
    tools.push(...page.tools)
    cursor = page.nextCursor
  } while (cursor)
  return tools
}

/** A label is the name that a model calls, or else a published name, which several tools may share. */
function resolveLabels(labelled: readonly LabelledQuery[], catalog: readonly ToolResult[]): Case[] {
  const names = new Map<string, string[]>()
  for (const tool of catalog) {
    for (const label of new Set([tool.originalName, qualifiedName(tool)])) {
      if (!names.get(label)?.push(tool.name)) names.set(label, [tool.name])
    }
  }
  for (const { name } of catalog) names.set(name, [name])

  return labelled.map(({ query, context, tools, needs = [], place }, i) => {
    const fault = (what: string) =>
      new ToolsiftError('invalid_request', `${place?.() ?? `queries[${i}]`}: ${what}`)
    const unknown = [...tools, ...needs].find((label) => !names.has(label))
    if (unknown !== undefined)
      throw fault(`the label ${JSON.stringify(unknown)} names no tool that this caller can see.`)
    return {
      query,
      context,
      needed: [...new Set(tools)].map((label) => names.get(label)!),
      lookups: needs.map((label) => names.get(label)!),
      placed: (asking) =>
        asking.catch((error: unknown) => {
          throw error instanceof ToolsiftError && error.code === 'invalid_request'
            ? fault(error.message)
            : error
        }),
    }
  })
}
