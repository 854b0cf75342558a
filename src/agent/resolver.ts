import type { AccessHooks, Attributes, Caller } from '../access/caller.js'
import { ANONYMOUS } from '../access/caller.js'
import { compileRules, isVisible } from '../access/rules.js'
import type { RunnableTool, ToolReference, ToolRunner } from '../call/runnable.js'
import type { Hits } from '../call/search-tool.js'
import { refuseInconclusive, SEARCH_TOOL, sourceNamed } from '../call/search-tool.js'
import { hasCode, isInconclusive, ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import { someOf } from '../common/reporting.js'
import type { ListReply, SearchReply, ToolResult } from '../schema/replies.js'
import type { ListRequest } from '../schema/requests.js'
import type { SearchService } from '../search/service.js'
import type { ToolSpec } from '../tool/formats.js'
import { nameTool } from '../tool/name.js'
import type { NamedTool } from '../tool/tool.js'
import { cardOf, needsApproval } from '../tool/tool.js'
import type { LocalTool } from './define-tool.js'
import type { ToolboxState } from './loaded-tools.js'
/** What a toolbox needs of a search. The in-process one and the HTTP client both fit. */
export type ToolboxSearch = Pick<SearchService, 'search' | 'listTools' | 'loadTools'> &
  Partial<Pick<SearchService, 'feedback'>>

export interface ResolverOptions<Services> extends Pick<AccessHooks, 'canAccess'> {
  /** Tools defined in code. No other code can be called. Default: none. */
  tools?: readonly LocalTool<Services>[]
  /** Must hold `tools` too. Default: no search, and the model is given every tool. */
  search?: ToolboxSearch
  /** Runs the imported tools that a search finds. Default: they are never offered. */
  upstream?: ToolRunner
  /** The end user. A tool with scopes needs one that holds them. Default: a caller with no scopes. */
  caller?: Caller
  /** Data for `canAccess` and the search's hooks. Default: none. */
  attributes?: Attributes
  /** Includes the system tools made for these purposes. Default: none. */
  purposes?: string[]
  /** Keeps to this profile of the search. Default: none. */
  profile?: string
  /** The most tools that one search loads. Default: 5, or one for each query if that is more. */
  limit?: number
  /** With this many tools or fewer, all are given and there is no search. 0 is off. Default: 8. */
  bypass?: number
  /** From an earlier toolbox's `state()`. Default: the messages alone say what is loaded. */
  state?: ToolboxState
}

/** Turns names and search results into tools that one toolbox's caller may run. */
export interface Resolver<Services> {
  /** The tools that the model has from the start. */
  included: ToolSpec[]
  /** False when `included` is all that there is. */
  searches: boolean
  /** Sources, or categories for tools that have none. */
  topics: string[]
  hasMoreTopics?: boolean
  find(query: string | string[], context?: string, source?: string): Promise<Hits>
  /** The named tools that the caller may run now. In an outage, only those that are loaded. */
  resolve(
    names: readonly string[],
    isLoaded: (name: string) => boolean,
  ): Promise<RunnableTool<Services>[]>
  /** Every tool that `find` could give. In an outage, those known so far. */
  everything(): Promise<ToolSpec[]>
  feedback?(query: string, tool: string): unknown
  /** Whether the catalog is known to ask no approval for a tool. */
  isUnguarded(name: string): boolean
}

type OnError = (error: unknown) => void

/** The most that a filter's list, and a page of tools, may hold. */
const FILTER_ENTRIES = 100
const PAGE = 1000
/** No tool has this name, so a search for it gives the included tools and embeds nothing. */
const NO_TOOL = '!'

/** A server makes a toolbox for each request, so what must outlast one is kept with the search. */
const memories = new WeakMap<
  ToolboxSearch,
  {
    /** Whether each tool needed approval when last seen. A toolbox made in an outage has only this. */
    approvals: Map<string, boolean>
    /** The tools in code that have been reported as missing from the search. */
    reported: Set<string>
  }
>()

export async function createResolver<Services>(
  options: ResolverOptions<Services>,
  onError: OnError,
): Promise<Resolver<Services>> {
  const {
    search,
    upstream,
    caller,
    profile,
    purposes,
    attributes,
    limit,
    bypass = 8,
    state,
  } = options
  let failedChecks = 0
  const { inCode, allow, allowAll } = accessCheck(options, (error) => {
    failedChecks++
    onError(error)
  })
  const byName = (names: readonly string[]) => allowAll(names.map((name) => ({ name })))
  const namesInCode = inCode.map(({ name }) => name)
  if (!search) {
    return {
      included: (await byName(namesInCode)).map(specOf),
      searches: false,
      topics: [],
      find: async () => ({ match: 'none', tools: [] }),
      resolve: byName,
      everything: async () => [],
      isUnguarded: () => false,
    }
  }

  const access = { profile, purposes, attributes }
  const sources = [...(upstream?.sources ?? [])]
  if (!memories.has(search)) memories.set(search, { approvals: new Map(), reported: new Set() })
  const { approvals, reported } = memories.get(search)!
  /** The search's last word on each name, for use in an outage. Undefined means missing or hidden. */
  const lastSeen = new Map<string, ToolResult | undefined>()
  let searchableInCode: ToolSpec[] = []
  let unknown: string[] = []

  function remember(result: ToolResult): void {
    lastSeen.set(result.name, result)
    approvals.set(result.name, result.approval)
  }

  /** Only the catalog knows whether an overlay asks for approval, so without its word, assume so. */
  function referenceTo(name: string): ToolReference | undefined {
    if (lastSeen.has(name)) return lastSeen.get(name)
    return { name, approval: approvals.get(name) ?? !state?.unguarded.includes(name) }
  }

  /** Work goes on through an outage, but not if the search answered and said no. */
  function reportOutage(error: unknown): void {
    const refusals = ['unauthorized', 'forbidden', 'not_found', 'invalid_request'] as const
    if (refusals.some((code) => hasCode(error, code))) throw error
    onError(error)
  }

  /** The results that the caller may run. A tool in code shows its own definition, which may be newer. */
  async function offer<Result extends ToolResult>(results: readonly Result[]) {
    const offers = results.map(async (result) => {
      remember(result)
      const tool = await allow(result)
      return tool ? [{ result, tool, spec: specOf(tool) }] : []
    })
    return (await Promise.all(offers)).flat()
  }

  const lookUp = async (names: readonly string[]): Promise<ToolResult[]> => {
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

  const listImported = async (request: ListRequest): Promise<ListReply> => {
    if (sources.length === 0) return { tools: [], total: 0, snapshot: '' }
    const filter = sources.length <= FILTER_ENTRIES ? { sources } : undefined
    return search.listTools({ ...access, filter, limit: PAGE, ...request }, caller)
  }

  const resolve: Resolver<Services>['resolve'] = async (names, isLoaded) => {
    const known = await lookUp(names).then(
      () => names,
      (error) => {
        reportOutage(error)
        return names.filter(isLoaded)
      },
    )
    return allowAll(known.flatMap((name) => referenceTo(name) ?? []))
  }

  /** Asks the search, once, what the model starts with and what else there is. */
  const readStart = async () => {
    const [always, shown, imported] = await Promise.all([
      search.search({ ...access, query: NO_TOOL, filter: { names: [NO_TOOL] } }, caller),
      lookUp(namesInCode),
      listImported({ detail: 'summary' }),
    ])
    const included = (await offer(always.included)).map(({ spec }) => spec)
    const isOther = ({ name }: { name: string }) => !included.some((it) => it.name === name)
    const local = (await offer(shown.filter(isOther))).map(({ tool }) => tool)
    const others = [...local, ...imported.tools.filter(isOther)]
    const names = [...new Set(others.map(({ name }) => name))]
    const areFew = bypass > 0 && !imported.nextCursor && names.length <= bypass
    if (areFew) included.push(...(await resolve(names, () => false)).map(specOf))
    searchableInCode = local.map(specOf)
    unknown = missingFrom(shown, inCode)
    return {
      included,
      searches: !areFew || included.length === 0,
      topics: others.flatMap(({ source, category }) => source ?? category ?? []),
      hasMoreTopics: imported.nextCursor !== undefined,
    }
  }

  const start = await readStart().catch(async (error) => {
    reportOutage(error)
    const system = (await byName(namesInCode)).filter((tool) => tool.system).map(specOf)
    return { included: state?.included ?? system, searches: true, topics: [] }
  })
  // A hidden tool looks like a missing one, so this throws only if nothing at all is left.
  if (unknown.length > 0 && unknown.length === inCode.length && !upstream)
    throw unknownTools(unknown)
  const unreported = unknown.filter((name) => !reported.has(name))
  for (const name of unreported) reported.add(name)
  if (unreported.length > 0) onError(unknownTools(unreported))

  /** The topics may have been cut short, so a source that this toolbox runs counts too, if it shows a tool. */
  async function sourceMeantBy(given: string): Promise<string> {
    const named = [...new Set([...start.topics, ...sources])].filter(
      (it) => it.toLowerCase() === given.toLowerCase(),
    )
    const filter = { sources: named }
    const { tools } =
      named.length > 0
        ? await search!.listTools({ ...access, filter, limit: 1 }, caller)
        : { tools: [] }
    const others = [...new Set(start.topics)].filter((it) =>
      [...sources, ...inCode.map(({ source }) => source)].includes(it),
    )
    return sourceNamed(given, tools[0] ? [tools[0].source!] : others)
  }

  const instructed = new Set<string>()
  /** A server's instructions are given once, and only if this toolbox hides none of its tools. */
  async function isDue(source: string | undefined): Promise<boolean> {
    if (source === undefined || instructed.has(source)) return false
    instructed.add(source)
    const page = await listImported({ filter: { sources: [source] } }).catch(onError)
    return Boolean(page && !page.nextCursor && (await allowAll(page.tools)).length === page.total)
  }

  return {
    ...start,
    resolve,
    async find(query, context, source) {
      const names = [...namesInCode, ...sources.map((it) => `${it}__*`)]
      const filter = {
        names: names.length <= FILTER_ENTRIES ? names : undefined,
        sources: source === undefined ? undefined : [await sourceMeantBy(source)],
      }
      const ask = (most?: number) =>
        search.search({ ...access, query, context, filter, limit: most }, caller)
      const [reply, failedBefore] = [await ask(limit), failedChecks]
      let offers = await offer(reply.tools)
      if (offers.length < reply.tools.length)
        offers = (await offer((await ask(LIMITS.results)).tools)).slice(0, reply.tools.length)
      const best = offers[0]?.result.name
      if (!best)
        refuseInconclusive(failedChecks > failedBefore ? ['access_check_failed'] : reply.degraded)
      const omitted = (await byName(reply.omitted ?? [])).map(({ name }) => name)
      const given = offers.flatMap(({ result }) => [result.name, result.originalName])
      const isSure = failedChecks === failedBefore && !isInconclusive(reply.degraded)
      const missing = isSure ? missingNames(query, reply, [...given, ...omitted]) : []
      const tools = offers.map(({ result, spec }) => ({
        spec,
        // This must name no tool that the model is not offered.
        prerequisiteOf: offers.find((it) => it.spec.name === result.prerequisiteOf)?.spec.name,
      }))
      // The search's confidence was in its own best tool.
      if (best !== reply.tools[0]?.name || !best)
        return { match: best ? 'weak' : 'none', tools, missing, omitted }
      const instructions = (await isDue(reply.instructions?.source))
        ? reply.instructions
        : undefined
      return { match: reply.match, matches: reply.matches, tools, missing, omitted, instructions }
    },
    async everything() {
      const specs = new Map(searchableInCode.map((spec) => [spec.name, spec]))
      try {
        let cursor: string | undefined
        do {
          const page = await listImported({ detail: 'full', cursor })
          for (const { spec } of await offer(page.tools)) specs.set(spec.name, spec)
          cursor = page.nextCursor
        } while (cursor)
      } catch (error) {
        reportOutage(error)
      }
      return [...specs.values()]
    },
    feedback: (query, tool) => search.feedback?.({ ...access, query, tool }, caller),
    isUnguarded: (name) => referenceTo(name)?.approval === false,
  }
}

/** In a query of names, one that this toolbox hides must look like one that the catalog lacks. */
function missingNames(query: string | string[], reply: SearchReply, given: string[]): string[] {
  const { tools, missing = [], omitted = [] } = reply
  const names = [...tools.flatMap((it) => [it.name, it.originalName]), ...missing, ...omitted]
  const typed = [query].flat().flatMap((text) => {
    const words = text.split(/^select:|[\s,;|]/i).filter(Boolean)
    return words.every((word) => names.includes(word)) ? words : []
  })
  return [...new Set([...missing, ...typed.filter((name) => !given.includes(name))])]
}

/** The toolbox's own half of access. The search may be older than the config, or have a wider key. */
function accessCheck<Services>(options: ResolverOptions<Services>, onError: OnError) {
  const { tools = [], upstream, caller = ANONYMOUS, attributes = {}, purposes, canAccess } = options
  const inCode = nameTools(tools)
  const judge = compileRules({ scopes: caller.scopes, profiles: [], purposes })
  const isWithinRules = (tool: NamedTool) => isVisible(judge(cardOf(tool)))

  async function runnableOf(reference: ToolReference): Promise<RunnableTool<Services> | undefined> {
    const { name, source, definition, approval: catalogAsks } = reference
    const own = inCode.get(name)
    // With a definition it comes from the search, which may hold another source's tool of this name.
    if (own && (!definition || (own.source || undefined) === source)) {
      const approval = needsApproval(own, { catalogAsks })
      // The tool's own function decides only where nothing else asks.
      return { ...own, approval, needsApproval: catalogAsks ? undefined : own.needsApproval }
    }
    const imported = await upstream?.resolve(reference)
    // Only an explicit `approval` from the runner or the catalog waives it, not a read-only hint.
    return (
      imported && {
        ...imported,
        approval: needsApproval({ imported: true, approval: imported.approval ?? catalogAsks }),
      }
    )
  }

  async function allow(reference: ToolReference): Promise<RunnableTool<Services> | undefined> {
    const tool = reference.name === SEARCH_TOOL.name ? undefined : await runnableOf(reference)
    if (!tool || !isWithinRules(tool)) return undefined
    try {
      return !canAccess || (await canAccess(tool, caller, attributes)) === true ? tool : undefined
    } catch (error) {
      onError(error)
      return undefined
    }
  }

  return {
    inCode: [...inCode.values()].filter(isWithinRules),
    allow,
    allowAll: async (references: readonly ToolReference[]) =>
      (await Promise.all(references.map(allow))).filter((tool) => tool !== undefined),
  }
}

export function specOf({ name, description, inputSchema }: ToolSpec): ToolSpec {
  return { name, description, inputSchema }
}

function nameTools<Services>(tools: readonly LocalTool<Services>[]) {
  const named = new Map<string, RunnableTool<Services>>()
  for (const given of new Set(tools)) {
    const tool = nameTool(given) as RunnableTool<Services>
    const refuse = (fault: string) =>
      new ToolsiftError('invalid_catalog', `The tool "${tool.name}" ${fault}`)
    if (typeof tool.run !== 'function') throw refuse('has no run function. Use defineTool.')
    if (named.has(tool.name) || tool.name === SEARCH_TOOL.name) {
      throw refuse('has a name that is taken. Rename it, or give it a source.')
    }
    named.set(tool.name, tool)
  }
  return named
}

/** Names the tools in code that the search does not show, with a hint if only their source differs. */
function missingFrom(shown: readonly ToolResult[], inCode: readonly NamedTool[]): string[] {
  const sources = new Map(shown.map(({ name, source }) => [name, source ?? '']))
  return inCode
    .filter(({ name, source = '' }) => sources.get(name) !== source)
    .map(({ name, originalName }) => {
      const source = shown.find((it) => it.originalName === originalName)?.source
      return source ? `${name} (give it source: ${JSON.stringify(source)})` : name
    })
}

function unknownTools(names: readonly string[]): ToolsiftError {
  const message = `The search does not show these tools, so they cannot be found or called: ${someOf(names)}. Unless they are hidden on purpose, pass them to createToolSearch({ tools }), or publish exportCatalog(tools).`
  return new ToolsiftError('invalid_catalog', message)
}
