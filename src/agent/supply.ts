import type { RunnableTool } from '../call/runnable.js'
import { ToolsiftError } from '../common/errors.js'
import type { ToolSpec } from '../tool/formats.js'
import type { Gate } from './gate.js'
import { createReach, isRefusal, type ReachOptions, type ToolboxSearch } from './reach.js'
import type { Hits } from './search-tool.js'
import type { ToolboxState } from './shelf.js'
import { type Survey, survey, surveyAlone, unknownToolsMessage } from './survey.js'

/** Where a toolbox's tools come from: a search, or its own code alone. */
export interface Supply<Services> {
  survey: Survey
  find(query: string | string[], context?: string): Promise<Hits>
  /** Those of the tools that the caller may run now. In an outage, only `loaded` ones. */
  open(
    names: readonly string[],
    loaded: (name: string) => boolean,
  ): Promise<RunnableTool<Services>[]>
  /** All that `find` could give. In an outage, those known so far. */
  everything(): Promise<ToolSpec[]>
}

interface SupplyOptions<Services> extends ReachOptions<Services> {
  search?: ToolboxSearch
  bypass?: number
  state?: ToolboxState
  onError: (error: unknown) => void
}

/** A server makes a toolbox for each request, and should hear of an unknown tool once. */
const reported = new WeakMap<ToolboxSearch, Set<string>>()

export async function openSupply<Services>(
  gate: Gate<Services>,
  options: SupplyOptions<Services>,
): Promise<Supply<Services>> {
  const { search, upstream, bypass = 8, state, onError } = options
  if (!options.tools && !upstream) {
    throw new ToolsiftError(
      'invalid_request',
      'A toolbox needs tools or upstream, or it can run nothing.',
    )
  }
  if (!search) return ownTools(gate, options)
  const reach = createReach(search, gate, options)

  const surveyed = await survey(reach, gate, bypass).catch(async (error): Promise<Survey> => {
    if (isRefusal(error)) throw error
    onError(error)
    const alone = await surveyAlone(gate, true)
    return { ...alone, included: state?.included ?? alone.included }
  })

  const { unknown } = surveyed
  const fault = (names: string[]) =>
    new ToolsiftError('invalid_catalog', unknownToolsMessage(names))
  if (!upstream && unknown.length > 0 && unknown.length === gate.local.length) throw fault(unknown)
  const before = reported.get(search) ?? new Set()
  const news = unknown.filter((name) => !before.has(name))
  if (news.length > 0) {
    reported.set(search, new Set([...before, ...news]))
    onError(fault(news))
  }

  async function everything(): Promise<ToolSpec[]> {
    const specs = new Map(surveyed.local.map((spec) => [spec.name, spec]))
    try {
      let cursor: string | undefined
      do {
        const page = await reach.listImported({ detail: 'full', cursor })
        for (const { spec } of await reach.offer(page.tools)) specs.set(spec.name, spec)
        cursor = page.nextCursor
      } while (cursor)
    } catch (error) {
      if (isRefusal(error)) throw error
      onError(error)
    }
    return [...specs.values()]
  }

  return { survey: surveyed, find: reach.find, open: reach.open, everything }
}

async function ownTools<Services>(
  gate: Gate<Services>,
  { upstream, profile, caller }: ReachOptions<Services>,
): Promise<Supply<Services>> {
  if (upstream || profile || caller?.profile) {
    throw new ToolsiftError(
      'invalid_request',
      'A toolbox with upstream or a profile needs a search.',
    )
  }
  return {
    survey: await surveyAlone(gate, false),
    find: async () => ({ match: 'none', tools: [] }),
    open: (names) => gate.openAll(names.map((name) => ({ name }))),
    everything: async () => [],
  }
}
