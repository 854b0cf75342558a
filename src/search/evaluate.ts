import * as z from 'zod'
import { ToolsiftError } from '../common/errors.js'
import type { OnProgress } from '../common/progress.js'
import type { Match } from '../ranking/rank.js'
import { qualifiedName } from '../tool/name.js'
import { estimateTokens } from '../tool/tokens.js'
import type { ToolResult } from './reply.js'
import type { SearchService } from './service.js'

export const labelledQuery = z.object({
  query: z.union([z.string(), z.array(z.string())], 'must be a string, or a list of strings'),
  context: z.string().optional(),
  tools: z.array(z.string(), 'must list the tools that the query needs, or be [] if none fits'),
})

/** A query and every tool that it needs, by either name. No tools means that nothing fits. */
export type LabelledQuery = z.output<typeof labelledQuery> & {
  /** Where it came from, for messages. */
  place?: () => string
}

export interface Miss {
  query: string | string[]
  /** Needed tools that were not in the first five. `rank` is absent past the first ten. */
  missed: { name: string; rank?: number }[]
  /** The first five. */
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
  misses: Miss[]
}

const SHOWN = 5
const RANKED = 10

/** Runs labelled queries through the same search that agents call. */
export async function evaluate(
  service: SearchService,
  labelled: readonly LabelledQuery[],
  onProgress?: OnProgress,
): Promise<Evaluation> {
  const catalog = await everyTool(service)
  const namesFor = labelResolver(catalog)
  const cases = labelled.map(({ place, ...rest }, i) => {
    const where = place ?? (() => `queries[${i}]`)
    return {
      ...rest,
      where,
      needed: [...new Set(rest.tools)].map((label) => namesFor(label, where)),
    }
  })

  const matches = {
    answerable: { strong: 0, weak: 0, none: 0 },
    unanswerable: { strong: 0, weak: 0, none: 0 },
  }
  const outcomes: { ranks: number[]; tokens: number }[] = []
  const misses: Miss[] = []
  for (const [done, { query, context, needed, where }] of cases.entries()) {
    const reply = await service
      .search({ query, context, limit: RANKED })
      .catch((error: unknown) => {
        if (!(error instanceof ToolsiftError) || error.code !== 'invalid_request') throw error
        throw new ToolsiftError('invalid_request', `${where()}: ${error.message}`)
      })
    onProgress?.({ task: 'Searching', unit: 'queries', done: done + 1, total: cases.length })
    matches[needed.length > 0 ? 'answerable' : 'unanswerable'][reply.match]++
    if (needed.length === 0) continue

    const found = reply.tools.map(({ name }) => name)
    const rankOf = (names: string[]) =>
      reply.included.some(({ name }) => names.includes(name))
        ? 1
        : found.findIndex((name) => names.includes(name)) + 1 || Number.POSITIVE_INFINITY
    const ranks = needed.map(rankOf)
    outcomes.push({ ranks, tokens: tokensOf(reply.tools.slice(0, SHOWN)) })
    const missed = ranks.flatMap((rank, i) =>
      rank > SHOWN ? [{ name: needed[i]![0]!, ...(rank <= RANKED && { rank }) }] : [],
    )
    if (missed.length > 0) misses.push({ query, missed, found: found.slice(0, SHOWN) })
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
    misses,
  }
}

async function everyTool(service: SearchService): Promise<ToolResult[]> {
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
function labelResolver(
  catalog: readonly ToolResult[],
): (label: string, where: () => string) => string[] {
  const names = new Map<string, string[]>()
  for (const tool of catalog) {
    for (const label of new Set([tool.originalName, qualifiedName(tool)])) {
      if (!names.get(label)?.push(tool.name)) names.set(label, [tool.name])
    }
  }
  for (const { name } of catalog) names.set(name, [name])
  return (label, where) => {
    const found = names.get(label)
    if (found) return found
    throw new ToolsiftError(
      'invalid_request',
      `${where()}: the label ${JSON.stringify(label)} names no tool that this caller can see.`,
    )
  }
}

function tokensOf(tools: readonly ToolResult[]): number {
  return tools.reduce((sum, { definition }) => sum + estimateTokens(definition), 0)
}
