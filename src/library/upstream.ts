import type { Caller } from '../access/caller.js'
import { unavailable } from '../call/outcome.js'
import type { RunnableTool, ToolReference, ToolRunner } from '../call/runnable.js'
import type { Source } from '../catalog/config/config.js'
import { applyOverlays } from '../catalog/config/overlays.js'
import { mcpAddressOf, resolveSource } from '../catalog/config/resolve-source.js'
import { listSource } from '../catalog/live/list-source.js'
import { nameLiveTools } from '../catalog/live/listing.js'
import type { CatalogOptions } from '../catalog/options.js'
import { startsWithSource } from '../tool/name.js'
import { isReadOnly, type NamedTool, needsApproval } from '../tool/tool.js'
import { movedSources, readLocalConfig } from './upstream-config.js'
import { createConnections } from './upstream-connections.js'
import { forModel } from './upstream-results.js'
import { blamingSource, canRun, type Imported, runImported } from './upstream-run.js'

export type UpstreamOptions = Pick<CatalogOptions, 'config' | 'sources' | 'variables'>

export interface Upstream extends ToolRunner {
  /** Reads the config again. If that fails, it throws, and the last good one stays in force. */
  reload(): Promise<void>
}

/** A source's own word on its tools, before overlays. */
interface Published {
  tools: Map<string, NamedTool>
  documentUrl?: string
}

/** A backstop for a server that never finishes starting. A toolbox's own timeout comes first. */
const LONGEST_CALL_MS = 3_600_000

/**
 * Runs the tools of a config's MCP and OpenAPI sources for a toolbox, connecting on first use.
 * A search only names a tool: what it does and who may call it come from its source and this config.
 *
 * @example
 * const upstream = await createUpstream({ config: './toolsift.yaml' })
 * const toolbox = await createToolbox({ search, upstream })
 */
export async function createUpstream(options: UpstreamOptions): Promise<Upstream> {
  const { variables } = options
  const connections = createConnections()
  const running = { connections, variables, timeoutMs: LONGEST_CALL_MS }
  let current = await read()

  async function read() {
    const local = await readLocalConfig(options)
    const fileTools = new Map(local.own.tools.map((tool) => [tool.name, tool]))
    return { ...local, fileTools, listings: new Map<string, Promise<Published>>() }
  }

  async function list(source: Source): Promise<Published> {
    // Through the connection that the call will use, so that the server starts once.
    async function load({ signal }: { signal: AbortSignal }) {
      const address = mcpAddressOf(await resolveSource(source, { variables }))!
      const deadline = { signal, timeoutMs: LONGEST_CALL_MS }
      const tools = await connections.use(source.name, address, (it) => it.listTools(deadline))
      return tools as object[]
    }
    const listing = await listSource(source.command ? { ...source, load } : source, { variables })
    const tools = new Map(nameLiveTools(source, listing).map((tool) => [tool.name, tool]))
    return { tools, documentUrl: listing.baseUrl }
  }

  /** A live source is asked again only after it failed, or about a tool that it did not have. */
  async function publishedBy(source: Source, name: string): Promise<Published> {
    const { fileTools, own, listings } = current
    if (source.path) return { tools: fileTools, documentUrl: own.baseUrls?.get(source.name) }
    const earlier = listings.get(source.name)
    const known = await earlier?.catch(() => undefined)
    if (known?.tools.has(name)) return known
    if (listings.get(source.name) === earlier) listings.set(source.name, list(source))
    return blamingSource(source, listings.get(source.name)!)
  }

  /** The tool as its source and the config have it now, if this caller may run it. */
  async function admit({ name, source: from }: NamedTool, caller: Caller): Promise<Imported> {
    const source = current.sources.get(from!)
    const { tools, documentUrl } = (source && (await publishedBy(source, name))) ?? {}
    const imported = source && overlay(tools?.get(name), source, documentUrl)
    const isWithinScopes = imported?.tool.scopes?.every((it) => caller.scopes.includes(it)) ?? true
    if (imported && isWithinScopes) return imported
    throw unavailable(name)
  }

  function overlay(given: NamedTool | undefined, source: Source, documentUrl?: string) {
    if (given?.source !== source.name) return undefined
    const imported = { tool: applyOverlays([given], current.config)[0]!, source, documentUrl }
    return canRun(imported) ? imported : undefined
  }

  function resolve(reference: ToolReference): RunnableTool | undefined {
    const { name } = reference
    const { sources, fileTools, own } = current
    const from = reference.source ?? fileTools.get(name)?.source ?? sourceIn(name, sources.keys())
    const source = from === undefined ? undefined : sources.get(from)
    if (!source) return undefined
    const given = source.path ? fileTools.get(name) : describedBy(reference, source)
    const shown = overlay(given, source, own.baseUrls?.get(source.name))
    if (!shown) return undefined

    // The search's overlays may ask for approval. Only this config's can waive it.
    const asks = (tool: NamedTool) =>
      tool.approval ?? (needsApproval(tool) || (reference.approval === true && !isVouchedFor(tool)))
    return {
      ...shown.tool,
      approval: asks(shown.tool),
      needsApproval: async (_, { caller }) => asks((await admit(shown.tool, caller)).tool),
      run: async (args, context) =>
        runImported(await admit(shown.tool, context.caller), args, context, running),
      forModel,
    }
  }

  /** Whether an overlay here, and not the source, calls the tool read-only. */
  function isVouchedFor(tool: NamedTool): boolean {
    return isReadOnly(applyOverlays([{ ...tool, annotations: {} }], current.config)[0]!)
  }

  return {
    get sources() {
      return [...current.sources.keys()]
    },
    resolve,
    async reload() {
      const next = await read()
      for (const name of movedSources(current, next)) connections.retire(name)
      current = next
    },
    close: connections.close,
  }
}

/** The longest of the sources that a name starts with. */
function sourceIn(name: string, sources: Iterable<string>): string | undefined {
  return [...sources].sort().findLast((source) => startsWithSource(name, source))
}

/** A live tool as the search described it, which will do until it is called. */
function describedBy(reference: ToolReference, source: Source): NamedTool {
  const { name, originalName = name.replace(`${source.name}__`, ''), definition, http } = reference
  const { description = '', inputSchema = { type: 'object' }, annotations } = definition ?? {}
  const about = { description, inputSchema, annotations, http }
  return { ...about, name, originalName, source: source.name, imported: true }
}
