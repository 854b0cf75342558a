import type { RunnableTool, ToolReference } from '../call/runnable.js'
import { type Hits, isInconclusive } from '../call/search-tool.js'
import { hasCode, ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { ListReply, ToolResult } from '../search/reply.js'
import type { ListRequest } from '../search/request.js'
import type { SearchService } from '../search/service.js'
import type { ToolSpec } from '../tool/formats.js'
import type { AccessGate, AccessGateOptions } from './access-gate.js'
import type { ToolboxState } from './loaded-tools.js'

/** What a toolbox needs of a search. The in-process one and the HTTP client both fit. */
export type ToolboxSearch = Pick<SearchService, 'search' | 'listTools' | 'loadTools'> &
  Partial<Pick<SearchService, 'feedback'>>

export interface RunnableSearchOptions<Services> extends AccessGateOptions<Services> {
  /** Keeps to this profile of the search. Default: none. */
  profile?: string
  /** The most tools that one search loads. Default: 5, or one for each query if that is more. */
  limit?: number
  /** From an earlier toolbox's `state()`. Default: the messages alone say what is loaded. */
  state?: ToolboxState
}

/** The most that a filter's list, and a page of tools, may hold. */
const FILTER_ENTRIES = 100
const PAGE = 1000
/** No tool has this name, so a search for it gives the included tools and embeds nothing. */
const NO_TOOL = '!'

/** Whether each tool needed approval when last seen. A toolbox made during an outage has only this. */
const approvalsBySearch = new WeakMap<ToolboxSearch, Map<string, boolean>>()

/** The search answered, and said no. Anything else that it throws is an outage. */
export function isRefusal(error: unknown): boolean {
  const codes = ['unauthorized', 'forbidden', 'not_found', 'invalid_request'] as const
  return codes.some((code) => hasCode(error, code))
}

export function specOf({ name, description, inputSchema }: ToolSpec): ToolSpec {
  return { name, description, inputSchema }
}

export type RunnableSearch<Services> = ReturnType<typeof createRunnableSearch<Services>>

/** The search as one toolbox sees it: only tools that it can run, for its own caller. */
export function createRunnableSearch<Services>(
  search: ToolboxSearch,
  gate: AccessGate<Services>,
  {
    upstream,
    caller,
    profile,
    purposes,
    attributes,
    limit,
    state,
  }: RunnableSearchOptions<Services>,
  onError: (error: unknown) => void,
) {
  const access = { profile, purposes, attributes }
  const sources = [...(upstream?.sources ?? [])]
  /** The search's last word on each name, for use in an outage. Undefined: missing or hidden. */
  const lastSeen = new Map<string, ToolResult | undefined>()

  const approvals = approvalsBySearch.get(search) ?? new Map<string, boolean>()
  approvalsBySearch.set(search, approvals)

  function remember(result: ToolResult): void {
    lastSeen.set(result.name, result)
    approvals.set(result.name, result.approval)
  }

  /** Only the catalog knows whether an overlay asks for approval, so without its word, one may. */
  function referenceTo(name: string): ToolReference | undefined {
    if (lastSeen.has(name)) return lastSeen.get(name)
    return { name, approval: approvals.get(name) ?? !state?.unguarded.includes(name) }
  }

  async function offer<Result extends ToolResult>(results: readonly Result[]) {
    const offers = results.map(async (result) => {
      remember(result)
      const tool = await gate.open(result)
      // A tool in code shows its own definition, which a deployed catalog may lag behind.
      return tool ? [{ result, tool, spec: specOf(tool) }] : []
    })
    return (await Promise.all(offers)).flat()
  }

  async function lookUp(names: readonly string[]): Promise<ToolResult[]> {
    const results: ToolResult[] = []
    for (let from = 0; from < names.length; from += LIMITS.results) {
      const some = names.slice(from, from + LIMITS.results)
      const { tools } = await search.loadTools({ ...access, names: some }, caller)
      for (const name of some) {
        lastSeen.set(name, undefined)
        approvals.delete(name)
      }
      tools.forEach(remember)
      results.push(...tools)
    }
    return results
  }

  /** Asks the search again. In an outage, it falls back on what it knows of `loaded` tools. */
  async function open(
    names: readonly string[],
    loaded: (name: string) => boolean,
  ): Promise<RunnableTool<Services>[]> {
    const asked = await lookUp(names).then(
      () => names,
      (error) => {
        if (isRefusal(error)) throw error
        onError(error)
        return names.filter(loaded)
      },
    )
    return gate.openAll(asked.flatMap((name) => referenceTo(name) ?? []))
  }

  async function listImported(request: ListRequest): Promise<ListReply> {
    if (sources.length === 0) return { tools: [], total: 0, snapshot: '' }
    const filter = sources.length <= FILTER_ENTRIES ? { sources } : undefined
    return search.listTools({ ...access, filter, limit: PAGE, ...request }, caller)
  }

  async function find(query: string | string[], context?: string): Promise<Hits> {
    const names = [...gate.local.map(({ name }) => name), ...sources.map((it) => `${it}__*`)]
    const filter = names.length <= FILTER_ENTRIES ? { names } : undefined
    const ask = (most?: number) =>
      search.search({ ...access, query, context, filter, limit: most }, caller)

    const reply = await ask(limit)
    let offers = await offer(reply.tools)
    if (offers.length < reply.tools.length) {
      offers = (await offer((await ask(LIMITS.results)).tools)).slice(0, reply.tools.length)
    }
    const best = offers[0]?.result.name
    if (!best && isInconclusive(reply.degraded)) {
      const message = `The search found nothing, but is degraded: ${reply.degraded}.`
      throw new ToolsiftError('search_unavailable', message)
    }
    const tools = offers.map(({ result, spec }) => ({
      spec,
      // It names no tool that the model is not offered.
      prerequisiteOf: offers.find((it) => it.spec.name === result.prerequisiteOf)?.spec.name,
    }))
    // The search's confidence was in its own best tool.
    return { match: !best ? 'none' : best === reply.tools[0]!.name ? reply.match : 'weak', tools }
  }

  return {
    find,
    lookUp,
    open,
    offer,
    listImported,
    feedback: (query: string, tool: string) =>
      search.feedback?.({ ...access, query, tool }, caller),
    isUnguarded: (name: string) => referenceTo(name)?.approval === false,
    /** Pinned, system and provided tools. */
    async included(): Promise<ToolResult[]> {
      const request = { ...access, query: NO_TOOL, filter: { names: [NO_TOOL] } }
      return (await search.search(request, caller)).included
    },
  }
}
