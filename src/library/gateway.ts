import { resolve } from 'node:path'
import { type Caller, NOBODY } from '../access/caller.js'
import type { RunnableTool } from '../call/runnable.js'
import { instructionsFor } from '../call/search-tool.js'
import { ToolError } from '../call/tool-error.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { Progress } from '../common/progress.js'
import { endsWithin } from '../common/wait.js'
import { CALL_READ_TOOL, CALL_TOOL, callTools } from '../mcp/call-tools.js'
import { findTools } from '../mcp/find-tools.js'
import { sourcesSeenBy } from '../mcp/search-endpoint.js'
import type { McpEndpoint } from '../mcp/server.js'
import { createQueryEncoder } from '../search/query-encoder.js'
import type { ToolResult } from '../search/reply.js'
import { createSearchService, type SearchService } from '../search/service.js'
import { findByName, viewOf } from '../search/view.js'
import { followRecord, type RecordFollower } from '../state/follow-record.js'
import { followProfiles } from '../state/profiles.js'
import { type CatalogEvents, followConfig } from './gateway-catalog.js'
import { readGatewayConfig } from './gateway-config.js'
import { openParts, type PartOptions } from './parts.js'
import { createConnections } from './upstream-connections.js'
import { runImported } from './upstream-run.js'

export interface GatewayOptions extends PartOptions, Omit<CatalogEvents, 'progress'> {
  /** The path of a config, or of an editor's MCP file. */
  config: string
  /** A profile that the config must have. Default: none. */
  profile?: string
  /** For one call. */
  timeoutMs: number
}

export interface Gateway extends McpEndpoint {
  search: SearchService
  /** Of the store's keys and profiles. */
  follower: RecordFollower
  /** Reads the config again, and says whether it changed. If it is faulty, this throws and the last good one stays. */
  reload(): Promise<boolean>
  /** Ends every server that it started. */
  close(): Promise<void>
}

/** How long a handshake waits for the last snapshot, to name the sources that the caller may see. */
const GREETING_MS = 500
const HOW_TO_CALL = `Run a tool that you found with ${CALL_READ_TOOL} or ${CALL_TOOL}, as its callWith says.`

/** Search over a config's sources, and calls to them. It returns before any source has answered. */
export async function openGateway(options: GatewayOptions): Promise<Gateway> {
  const { config: file, profile, timeoutMs, warn, onError } = options
  const first = await readGatewayConfig(file)
  let { id } = first
  if (profile !== undefined && !first.local.config.profiles.has(profile)) {
    throw new ToolsiftError('not_found', `${file} has no profile named "${profile}".`)
  }
  let progress: Progress | undefined
  const parts = await openParts({
    ...options,
    onProgress(report) {
      progress = report.done < report.total ? report : undefined
      options.onProgress?.(report)
    },
  })
  const catalog = followConfig(first.local, parts, { warn, onError, progress: () => progress })
  const connections = createConnections()
  const follower = followRecord(parts.store, { optional: true })
  const storedProfiles = followProfiles(follower)
  const search = createSearchService({
    async served() {
      const { snapshot } = await catalog.index('whole')
      catalog.refresh().catch(onError)
      return { snapshot, degraded: catalog.caveat()?.passing ? ['catalog_incomplete'] : [] }
    },
    storedProfiles,
    encoder: createQueryEncoder(parts.embedder),
    feedbackStore: parts.feedbackStore,
    onModelError: onError,
  })

  async function find(name: string, caller: Caller): Promise<RunnableTool | undefined> {
    for (const need of ['any', 'whole'] as const) {
      const { snapshot, tools } = await catalog.index(need).catch((error: unknown) => {
        throw new ToolError(messageOf(error))
      })
      const view = await viewOf(snapshot, caller, {}, { storedProfiles })
      const number = findByName(snapshot, view, name)
      if (number === undefined) continue
      const imported = tools.get(snapshot.cards()[number]!.name)!
      return {
        ...imported.tool,
        run: (args, context) => runImported(imported, args, context, { connections, timeoutMs }),
      }
    }
    return undefined
  }

  /** A caller from whom nothing is hidden can be told before the first snapshot. */
  async function sourcesFor(caller = NOBODY): Promise<string[]> {
    const { config, sources, own } = catalog.local()
    const guarded = [...sources.values(), ...own.tools, ...config.overlays.map((it) => it.settings)]
    const scopes = guarded.flatMap(({ scopes = [] }) => scopes)
    const seesAll = !caller.profile && scopes.every((scope) => caller.scopes.includes(scope))
    if (seesAll) return [...sources.keys()]
    const seen = sourcesSeenBy(search, caller)
    return (await endsWithin(GREETING_MS, seen)) ? seen : []
  }

  const whereToAllow = () =>
    catalog.local().config.isEditorFile
      ? `under "tools:" in the config that \`toolsift init --from ${resolve(file)}\` writes`
      : `at the end of "tools:" in ${resolve(file)}`

  return {
    tools: [
      ...findTools({ search, present, caveat: catalog.caveat, onError }),
      ...callTools({ find, whereToAllow, timeoutMs, onError }),
    ],
    instructions: async (caller) => instructionsFor(HOW_TO_CALL, await sourcesFor(caller)),
    refusesToolsift: true,
    search,
    follower,
    async reload() {
      const next = await readGatewayConfig(file)
      if (next.id === id) return false
      for (const name of await catalog.replace(next.local)) connections.retire(name)
      id = next.id
      return true
    },
    async close() {
      catalog.stop()
      await connections.close()
    },
  }
}

function present({ definition }: ToolResult): object {
  const { name, description, inputSchema, annotations } = definition
  const callWith = annotations?.readOnlyHint ? CALL_READ_TOOL : CALL_TOOL
  return { name, description, inputSchema, callWith }
}
