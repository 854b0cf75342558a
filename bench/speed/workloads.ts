import { join } from 'node:path'
import type { Filter, Tool } from '../../src/index.js'
import { splitSteps } from '../../src/ranking/steps.js'
import {
  answerableIn,
  catalogOf,
  type Labelled,
  spread,
  toolsOf,
  writeLines,
} from '../support/datasets.js'

/** A peer takes hundreds of milliseconds a query at the made-up sizes, so they get fewer. */
export const PLANS = [
  { size: 180, set: 'azure-mcp', isReal: true, queries: Infinity, warmUps: 100 },
  { size: 528, set: 'bfcl-live', isReal: true, queries: Infinity, warmUps: 100 },
  { size: 4076, set: 'seal-tools', isReal: true, queries: Infinity, warmUps: 100 },
  { size: 10_000, set: 'seal-tools', isReal: false, queries: 100, warmUps: 50 },
  { size: 100_000, set: 'seal-tools', isReal: false, queries: 20, warmUps: 10 },
]
export type Plan = (typeof PLANS)[number]

const SENTENCES = 200

export interface Workload {
  plan: Plan
  /** The catalog's file, and where the systems keep their indexes. */
  files: { catalog: string; folder: string }
  warmUps: string[]
  /** `isNew`: no clause of it has been asked before, so no system can have any of it cached. */
  queries: (Labelled & { isNew: boolean })[]
  /** New queries of one sentence. */
  sentences: string[]
  filter: Filter
}

export function workloadOf(plan: Plan, folder: string, mostQueries = Infinity): Workload {
  const tools = plan.isReal ? toolsOf(plan.set) : catalogOf(plan.size)

  const asked = new Set<string>()
  function isNew(query: string): boolean {
    const clauses = splitSteps(query).map(({ gist }) => gist.toLowerCase())
    const unseen = clauses.every((clause) => !asked.has(clause))
    for (const clause of clauses) asked.add(clause)
    return unseen
  }

  // In the order in which they are asked. MetaTool has no part in any size's own queries.
  const others = answerableIn('metatool').map(({ query }) => query)
  const warmUps = spread(others, Math.min(plan.warmUps, mostQueries)).filter(isNew)
  const queries = spread(answerableIn(plan.set), Math.min(plan.queries, mostQueries)).map((it) => ({
    ...it,
    isNew: isNew(it.query),
  }))
  const sentences = others.filter((query) => splitSteps(query).length === 1 && isNew(query))
  return {
    plan,
    files: { catalog: writeLines(join(folder, 'tools.jsonl'), tools), folder },
    warmUps,
    queries,
    sentences: spread(sentences, Math.min(SENTENCES, mostQueries)),
    filter: filterFor(tools),
  }
}

/** Ten of the sources, or a name pattern where the catalog has none. */
function filterFor(tools: readonly Tool[]): Filter {
  const sources = [...new Set(tools.flatMap(({ source }) => source ?? []))]
  return sources.length > 0 ? { sources: spread(sources, 10) } : { names: ['*get*'] }
}
