import type { CallToolResult } from '@modelcontextprotocol/client'
import type { Caller } from '../access/caller.js'
import { fromMcp, leftOut } from '../call/mcp-result.js'
import { ToolError, toText, unavailable } from '../call/outcome.js'
import type { RunnableTool, ToolReference, ToolRunner } from '../call/runnable.js'
import type { CatalogOptions } from '../catalog/catalog.js'
import { applyOverlays } from '../catalog/config/overlays.js'
import type { Source } from '../catalog/config/schema.js'
import { isSwitchedOn } from '../catalog/config/schema.js'
import { readOwnTools } from '../catalog/inputs.js'
import { isObject } from '../common/json.js'
import { withDigitStrings } from '../common/large-integers.js'
import { startsWithSource } from '../tool/name.js'
import type { NamedTool } from '../tool/tool.js'
import { isReadOnly, needsApproval } from '../tool/tool.js'
import type { HttpReply } from './http/call.js'
import type { CallTarget } from './resolve.js'
import { canRun } from './resolve.js'
import type { SourcesOptions } from './sources.js'
import { createSources } from './sources.js'

export type UpstreamOptions = Pick<CatalogOptions, 'config' | 'sources' | 'variables' | 'logins'> &
  Pick<SourcesOptions, 'maxProcesses'>

export interface Upstream extends ToolRunner {
  /** Reads the config again. If that fails, it throws, and the last good one stays in force. */
  reload(): Promise<void>
}

/**
 * Runs the tools of a config's MCP and OpenAPI sources for a toolbox, connecting on first use.
 * A search only names a tool: what it does and who may call it come from its source and this config.
 *
 * @example
 * const upstream = await createUpstream({ config: './toolsift.yaml' })
 * const toolbox = await createToolbox({ search, upstream })
 */
export async function createUpstream(options: UpstreamOptions): Promise<Upstream> {
  return openUpstream(options)
}

export interface SnapshotUpstream extends Upstream {
  /** A snapshot's tool as this config runs it. The snapshot can add to its guards, and decides nothing else. */
  runnable(indexed: NamedTool, caller: Caller): Promise<RunnableTool>
}

export async function openUpstream({
  config,
  sources: inCode,
  ...options
}: UpstreamOptions & SourcesOptions): Promise<SnapshotUpstream> {
  const sources = createSources(options)
  /** The inputs that were let through with no approval. */
  const unasked = new WeakSet<object>()
  let current = await read()

  async function read() {
    const own = await readOwnTools({ config, sources: inCode })
    const enabled = own.config.sources.filter(
      ({ disabled, command }) => !disabled && !(command && options.allowCommands === false),
    )
    return {
      ...own,
      enabled: new Map(enabled.map((source) => [source.name, source])),
      withServers: new Set(own.tools.filter(({ http }) => http).map(({ source }) => source)),
      fileTools: new Map(own.tools.map((tool) => [tool.name, tool])),
    }
  }

  /** A tool under the config's overlays, if it is this source's and a server stands behind it. */
  function targetOf(
    source: Source,
    tool: NamedTool | undefined,
    documentUrl = current.baseUrls.get(source.name),
  ) {
    if (tool?.source !== source.name) return undefined
    const target = { tool: applyOverlays([tool], current.config)[0]!, source, documentUrl }
    return canRun(target) ? target : undefined
  }

  /** The tool as its source and the config have it now, if this caller may run it. */
  async function admit({ name, source: from }: NamedTool, caller: Caller): Promise<CallTarget> {
    const source = current.enabled.get(from!)
    if (!source) throw unavailable(name)
    const listed = source.path ? undefined : await sources.findTool(source, name, caller)
    const target = targetOf(
      source,
      source.path ? current.fileTools.get(name) : listed?.tool,
      listed?.documentUrl,
    )
    if (!target || target.tool.scopes?.some((it) => !caller.scopes.includes(it)))
      throw unavailable(name)
    return { ...target, judgedBy: listed?.judgedBy }
  }

  function resolve(reference: ToolReference): RunnableTool | undefined {
    const { name } = reference
    const { enabled, fileTools } = current
    const from = reference.source ?? fileTools.get(name)?.source ?? sourceIn(name, enabled.keys())
    const source = from === undefined ? undefined : enabled.get(from)
    const shown =
      source &&
      targetOf(source, source.path ? fileTools.get(name) : describedBy(reference, source))?.tool
    if (!shown) return undefined
    // The search's overlays may ask for approval. Only this config's can waive it.
    const asks = (tool: NamedTool) =>
      needsApproval(tool, { catalogAsks: reference.approval && !isReadOnlyByOverlay(tool) })
    return {
      ...shown,
      approval: asks(shown),
      async needsApproval(input: object, { caller }) {
        const mustAsk = asks((await admit(shown, caller)).tool)
        if (!mustAsk) unasked.add(input)
        return mustAsk
      },
      async run(input: object, context) {
        const target = await admit(shown, context.caller)
        // The call may have waited for another call's approval, or for middleware.
        if (unasked.has(input) && asks(target.tool))
          throw new ToolError(`${name} has just changed, and did not run. Call it again.`)
        return withDigitStrings(await sources.call(target, input, context))
      },
      forModel,
    }
  }

  function isReadOnlyByOverlay(tool: NamedTool): boolean {
    return isReadOnly(applyOverlays([{ ...tool, annotations: {} }], current.config)[0]!)
  }

  return {
    get sources() {
      return [...current.enabled.values()]
        .filter((it) => !it.path || current.withServers.has(it.name))
        .map(({ name }) => name)
    },
    resolve,
    async runnable(indexed, caller) {
      const target = await admit(indexed, caller)
      return {
        ...withGuardsOf(indexed, target.tool),
        run: (input, context) => sources.call(target, input, context),
      }
    },
    async reload() {
      current = await read()
      sources.keepOnly(current.config)
    },
    close: sources.close,
  }
}

/** How surely a call is confirmed: never, by a host, by the gateway too, or even under a wildcard grant. */
const strictnessOf = (tool: NamedTool) =>
  tool.approval ? 3 : needsApproval(tool, { hostConfirms: true }) ? 2 : Number(needsApproval(tool))

/** A tool that asks for as much approval as either account of it does. */
function withGuardsOf(indexed: NamedTool, tool: NamedTool): NamedTool {
  const strictness = Math.max(strictnessOf(indexed), strictnessOf(tool))
  const readOnlyHint = isReadOnly(indexed) && isReadOnly(tool)
  return {
    ...tool,
    approval: [false, undefined, undefined, true][strictness],
    annotations: { ...tool.annotations, readOnlyHint, destructiveHint: strictness > 1 },
  }
}

/** The longest of the sources that a name starts with. */
function sourceIn(name: string, sources: Iterable<string>): string | undefined {
  return [...sources].sort().findLast((source) => startsWithSource(name, source))
}

/** A live tool as the search described it, which will do until it is called. */
function describedBy(reference: ToolReference, source: Source): NamedTool | undefined {
  const { name, originalName = name.replace(`${source.name}__`, ''), definition, http } = reference
  const { description = '', inputSchema = { type: 'object' }, annotations } = definition ?? {}
  if (!isSwitchedOn(source)({ name: originalName })) return undefined
  const about = { description, inputSchema, annotations, http }
  return { ...about, name, originalName, source: source.name, imported: true }
}

/** What a model that reads only text is told of a result. Middleware may have put anything in its place. */
function forModel(result: unknown): unknown {
  if (!isObject(result)) return result
  if (Array.isArray(result.content)) return fromMcp(result as CallToolResult)
  const isReply = typeof result.ok === 'boolean' && 'status' in result && 'body' in result
  return isReply ? fromHttp(result as unknown as HttpReply) : result
}

function fromHttp({ ok, status, contentType, body }: HttpReply): unknown {
  if (!ok) throw new ToolError(toText({ status, body }))
  const isBytes = typeof body === 'string' && body.startsWith(`data:${contentType ?? ''}`)
  return isBytes ? leftOut(contentType) : body
}
