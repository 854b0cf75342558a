import type { RunnableTool } from '../call/runnable.js'
import type { Hits } from '../call/search-tool.js'
import { ToolsiftError } from '../common/errors.js'
import type { ToolSpec } from '../tool/formats.js'
import type { AccessGate } from './access-gate.js'
import {
  createRunnableSearch,
  isRefusal,
  type RunnableSearchOptions,
  type ToolboxSearch,
} from './runnable-search.js'
import { type Survey, survey, surveyAlone } from './survey.js'

/** Where a toolbox's tools come from: a search, or its own code alone. */
export interface ToolSupply<Services> {
  survey: Survey
  find(query: string | string[], context?: string): Promise<Hits>
  /** Those of the tools that the caller may run now. In an outage, only `loaded` ones. */
  open(
    names: readonly string[],
    loaded: (name: string) => boolean,
  ): Promise<RunnableTool<Services>[]>
  /** All that `find` could give. In an outage, those known so far. */
  everything(): Promise<ToolSpec[]>
  feedback?(query: string, tool: string): unknown
  /** Whether the catalog is known to ask no approval for a tool. */
  isUnguarded(name: string): boolean
}

interface ToolSupplyOptions<Services> extends RunnableSearchOptions<Services> {
  search?: ToolboxSearch
  bypass?: number
  onError: (error: unknown) => void
}

const NAMES_SHOWN = 5

/** A server makes a toolbox for each request, and should hear of an unknown tool once. */
const reported = new WeakMap<ToolboxSearch, Set<string>>()

export async function openToolSupply<Services>(
  gate: AccessGate<Services>,
  options: ToolSupplyOptions<Services>,
): Promise<ToolSupply<Services>> {
  const { search, bypass = 8, state, onError } = options
  if (!search) return ownTools(gate)
  const runnable = createRunnableSearch(search, gate, options, onError)

  const surveyed = await survey(runnable, gate, bypass).catch(async (error): Promise<Survey> => {
    if (isRefusal(error)) throw error
    onError(error)
    const alone = await surveyAlone(gate, true)
    return { ...alone, included: state?.included ?? alone.included }
  })

  reportUnknown(surveyed.unknown, gate.local.length, search, options)

  async function everything(): Promise<ToolSpec[]> {
    const specs = new Map(surveyed.local.map((spec) => [spec.name, spec]))
    try {
      let cursor: string | undefined
      do {
        const page = await runnable.listImported({ detail: 'full', cursor })
        for (const { spec } of await runnable.offer(page.tools)) specs.set(spec.name, spec)
        cursor = page.nextCursor
      } while (cursor)
    } catch (error) {
      if (isRefusal(error)) throw error
      onError(error)
    }
    return [...specs.values()]
  }

  return { ...runnable, survey: surveyed, everything }
}

/** A hidden tool looks like a missing one, so this throws only if nothing at all is left. */
function reportUnknown(
  unknown: string[],
  localCount: number,
  search: ToolboxSearch,
  { upstream, onError }: Pick<ToolSupplyOptions<unknown>, 'upstream' | 'onError'>,
): void {
  if (unknown.length === 0) return
  if (unknown.length === localCount && !upstream) throw unknownTools(unknown)
  const before = reported.get(search) ?? new Set()
  const news = unknown.filter((name) => !before.has(name))
  reported.set(search, new Set([...before, ...news]))
  if (news.length > 0) onError(unknownTools(news))
}

function unknownTools(names: readonly string[]): ToolsiftError {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : ''
  const message = `The search does not show these tools, so they cannot be found or called: ${names.slice(0, NAMES_SHOWN).join(', ')}${more}. Unless they are hidden on purpose, pass them to createToolSearch({ tools }), or publish exportCatalog(tools).`
  return new ToolsiftError('invalid_catalog', message)
}

async function ownTools<Services>(gate: AccessGate<Services>): Promise<ToolSupply<Services>> {
  return {
    survey: await surveyAlone(gate, false),
    find: async () => ({ match: 'none', tools: [] }),
    open: (names) => gate.openAll(names.map((name) => ({ name }))),
    everything: async () => [],
    isUnguarded: () => false,
  }
}
