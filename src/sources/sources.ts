import type { CallToolResult } from '@modelcontextprotocol/client'
import { LRUCache } from 'lru-cache'
import pMap from 'p-map'
import type { Caller } from '../access/caller.js'
import { badArguments, SourceFailure, ToolError } from '../call/outcome.js'
import type { ToolContext } from '../call/runnable.js'
import type { CatalogOptions } from '../catalog/catalog.js'
import type { Config, Source } from '../catalog/config/schema.js'
import { isLive, timeoutOf } from '../catalog/config/schema.js'
import type { Listing, SourceAnswer } from '../catalog/listings.js'
import { nameLiveTools } from '../catalog/listings.js'
import type { Deadline } from '../common/deadline.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import type { NamedTool } from '../tool/tool.js'
import type { HttpReply } from './http/call.js'
import { callHttpOperation } from './http/call.js'
import { createConnections } from './mcp/pool.js'
import type { ToolList } from './mcp/requests.js'
import type { CallTarget } from './resolve.js'
import { baseUrlOf, headersOf, mcpAddressOf, resolveSource } from './resolve.js'
import { holdsHiddenPassword, resultWithoutSecrets } from './secrets.js'

export interface SourcesOptions
  extends Pick<CatalogOptions, 'variables' | 'allowCommands' | 'logins'> {
  /** Added to the environment of every server that is started. */
  commandEnv?: Record<string, string>
  /** A backstop for a server that never finishes starting. The call path's timeout comes first. */
  callTimeoutMs?: number
  /** The most servers that are kept running for calls. Default: 32. */
  maxProcesses?: number
  /** How long an OpenAPI document from a URL is trusted for calls. Default: until a tool is missed. */
  documentMs?: number
  /** Hears that a source is due for a `refresh`, since its tools have changed. */
  onToolsChanged?(): void
}

export interface RefreshOptions {
  /** Asks every source, however fresh its answer. */
  all?: boolean
  signal?: AbortSignal
  onAnswer?(source: Source): void
}

/** What is known of one source, for as long as the config reaches it in the same way. */
interface Known {
  answer?: SourceAnswer
  answeredAt: number
  asking?: Promise<unknown>
  stop: AbortController
  /** The count of its changes when it was last asked. */
  changesSeen?: number
  nudge?: NodeJS.Timeout
  /** The tools that a connection for calls last listed. */
  liveTools?: Listing['tools']
  /** For a URL: a listing that shows whether it is an OpenAPI document or an MCP server. */
  probe?: Promise<Listing>
  probedAt?: number
}

/** How often each source has changed its tools. A search and an upstream share this, as only the upstream hears of it. */
const changes = new LRUCache<string, number>({ max: 10_000 })

/** More servers starting at once would starve each other of the time that they are given. */
export const SOURCES_AT_ONCE = 16
/** How long an answer stands before `refresh` asks again. */
const FRESH_MS = { up: 3_600_000, down: 60_000, signedOut: 2000, changed: 500 }
const NO_COMMANDS =
  'commands do not run here. Run "toolsift pull", and deploy the file that it saves'

export type Sources = ReturnType<typeof createSources>

/** Everything that talks to a config's sources: their listings, when to ask again, and calls. */
export function createSources(options: SourcesOptions) {
  const {
    variables,
    logins,
    allowCommands,
    commandEnv,
    callTimeoutMs: timeoutMs = 3_600_000,
  } = options
  const connections = createConnections(options.maxProcesses ?? 32, noteChange)
  /** The tools of each list that a connection gave, by name. */
  const liveTools = new WeakMap<ToolList, Promise<Map<string, NamedTool>>>()
  const sources = new Map<string, Known>()
  const keys = new WeakMap<Source, string>()

  /** An edit to a source's scopes keeps its answer and its server. Any other edit drops both. */
  function keyOf(source: Source): string {
    if (!keys.has(source)) keys.set(source, JSON.stringify({ ...source, scopes: undefined }))
    return keys.get(source)!
  }

  function knownOf(source: Source): Known {
    const key = keyOf(source)
    if (!sources.has(key)) sources.set(key, { answeredAt: 0, stop: new AbortController() })
    return sources.get(key)!
  }

  const withEnv = (source: Source) =>
    source.command ? { ...source, env: { ...source.env, ...commandEnv } } : source

  async function list(source: Source, signal?: AbortSignal): Promise<Listing> {
    const { listSource } = await import('./list.js')
    // A session may have tools that a new one would lack. A caller's own session is never shown to others.
    const throughOpen = (deadline: Deadline) =>
      connections.useShared(keyOf(source), (connection) => connection.listTools(deadline))
    return listSource(withEnv(source), { variables, logins, signal, throughOpen })
  }

  function noteChange(key: string): void {
    changes.set(key, (changes.get(key) ?? 0) + 1)
    nudge(sources.get(key))
  }

  /** Notices come in bursts, so they share one refresh. */
  function nudge(known: Known | undefined): void {
    if (!known || known.nudge || !options.onToolsChanged) return
    known.nudge = setTimeout(() => {
      known.nudge = undefined
      if (!known.stop.signal.aborted) options.onToolsChanged!()
    }, FRESH_MS.changed + 50).unref()
  }

  const hasChanged = (source: Source) => changes.get(keyOf(source)) !== knownOf(source).changesSeen

  function isStale(source: Source): boolean {
    const { answer, answeredAt } = knownOf(source)
    const down = answer?.problem?.includes('toolsift login') ? 'signedOut' : 'down'
    const state = hasChanged(source) ? 'changed' : answer?.listing ? 'up' : down
    return !answer || Date.now() - answeredAt >= FRESH_MS[state]
  }

  async function ask(source: Source, known: Known, { signal, onAnswer }: RefreshOptions) {
    known.changesSeen = changes.get(keyOf(source))
    const stop = signal ? AbortSignal.any([signal, known.stop.signal]) : known.stop.signal
    const answer: SourceAnswer =
      source.command !== undefined && allowCommands === false
        ? { skipped: true, problem: NO_COMMANDS }
        : await list(source, stop).then(
            (listing) => ({ listing }),
            (error) => ({ problem: messageOf(error) }),
          )
    known.asking = undefined
    if (stop.aborted) return
    Object.assign(known, { answer, answeredAt: Date.now() })
    onAnswer?.(source)
    if (hasChanged(source)) nudge(known)
  }

  async function open(source: Source, caller: Caller) {
    const resolved = await resolveSource(withEnv(source), { variables, logins, caller })
    const { id, onBehalfOf } = caller
    const callerId = source.shared ? undefined : onBehalfOf ? JSON.stringify([id, onBehalfOf]) : id
    return {
      resolved,
      lease: { source: keyOf(source), address: mcpAddressOf(resolved)!, callerId },
    }
  }

  /** A tool as this caller's own connection lists it, so that no call is judged by a remembered list. */
  async function findLive(
    source: Source,
    name: string,
    caller: Caller,
  ): Promise<CallTarget | undefined> {
    const known = knownOf(source)
    const { resolved, lease } = await open(source, caller)
    const deadline = { timeoutMs: options.callTimeoutMs ?? timeoutOf(source) }
    const judgedBy = await connections.use(lease, (it) => it.currentTools(deadline))
    async function read() {
      const listing = await (await import('./list.js')).listingOf(source, judgedBy, resolved)
      const before = known.answer?.listing?.tools ?? known.liveTools ?? listing.tools
      if (JSON.stringify(before) !== JSON.stringify(listing.tools)) noteChange(lease.source)
      known.liveTools = listing.tools
      return byName(source, listing)
    }
    if (!liveTools.has(judgedBy)) liveTools.set(judgedBy, read())
    const tool = (await liveTools.get(judgedBy)!).get(name)
    return tool && { tool, source, judgedBy }
  }

  async function findTool(
    source: Source,
    name: string,
    caller: Caller,
  ): Promise<CallTarget | undefined> {
    if (source.command || source.type === 'http' || source.type === 'sse')
      return findLive(source, name, caller)
    const known = knownOf(source)
    const operationIn = (listing: Listing) => byName(source, listing).get(name)
    const isDocument = (listing: Listing) => listing.tools.some(({ http }) => http)
    const earlier = known.probe
    let listing = await earlier?.catch(() => undefined)
    const isOld = Date.now() - known.probedAt! > (options.documentMs ?? Number.POSITIVE_INFINITY)
    if (!listing || (isDocument(listing) && (isOld || !operationIn(listing)))) {
      if (known.probe === earlier) Object.assign(known, { probe: undefined, probedAt: Date.now() })
      known.probe ??= list(source)
      listing = await known.probe
    }
    if (!isDocument(listing)) return source.url ? findLive(source, name, caller) : undefined
    const tool = operationIn(listing)
    return tool && { tool, source, documentUrl: listing.baseUrl }
  }

  async function send(
    target: CallTarget,
    args: JsonObject,
    { caller, signal }: ToolContext,
  ): Promise<HttpReply | CallToolResult> {
    const { tool, source, judgedBy } = target
    if (holdsHiddenPassword(args))
      throw badArguments(tool.name, [
        'They hold a URL whose password was hidden from you, and would overwrite the real one. Leave that text as it is.',
      ])
    const { resolved, lease } = await open(source, caller)
    if (tool.http) {
      const baseUrl = baseUrlOf(target, resolved)
      const { http } = tool
      const request = async () =>
        callHttpOperation(http, args, { baseUrl, headers: await headersOf(resolved), signal })
      let reply = await request()
      // A request that was turned away has done nothing, so it can go again with a new token.
      if (reply.status === 401 && resolved.bearer?.kind === 'client_credentials')
        reply = await resolved.bearer.onUnauthorized().then(request)
      return resultWithoutSecrets(reply, resolved.credentials)
    }
    const result = await connections.use(lease, (connection) =>
      connection.callTool(tool.originalName, args, { signal, timeoutMs, judgedBy }),
    )
    return resultWithoutSecrets(result, resolved.credentials)
  }

  return {
    /** Asks the live sources that are due, side by side, and ends when none is being asked. */
    async refresh(config: Config, refresh: RefreshOptions = {}): Promise<void> {
      const live = config.sources.filter(isLive).map((source) => [source, knownOf(source)] as const)
      // An answer that is already on its way may be from before the change that prompted this.
      if (refresh.all) await Promise.all(live.map(([, known]) => known.asking))
      const due = live.filter(([it, known]) => !known.asking && (refresh.all || isStale(it)))
      const asking = pMap(due, ([source, known]) => ask(source, known, refresh), {
        concurrency: SOURCES_AT_ONCE,
      })
      for (const [, known] of due) known.asking = asking
      await Promise.all(live.map(([, known]) => known.asking))
      refresh.signal?.throwIfAborted()
    },

    /** The latest answer of each live source that has given one. */
    answers: (config: Config) =>
      new Map(
        config.sources.filter(isLive).flatMap((source) => {
          const { answer } = knownOf(source)
          return answer ? [[source, answer] as const] : []
        }),
      ),

    /** Counts a source as down, because its answer could not be merged. */
    reject(source: Source, problem: string): void {
      knownOf(source).answer = { problem }
    },

    /** Makes the sources that are down due at once, since an edit may have mended them. */
    forgetFailures(): void {
      for (const known of sources.values()) if (!known.answer?.listing) known.answer = undefined
    },

    /** Moves to a new config. The servers that it lacks end once their calls have. */
    keepOnly(config: Config): void {
      const kept = new Set(config.sources.map(keyOf))
      for (const [key, known] of sources) {
        known.probe = undefined
        if (kept.has(key)) continue
        known.stop.abort()
        sources.delete(key)
      }
      connections.keepOnly(kept)
    },

    /** An MCP server's tool, as this caller's connection lists it now. */
    findLive: (source: Source, name: string, caller: Caller) =>
      asToolError(source, findLive(source, name, caller)),

    /** The same for any live source. A document is fetched again after a failure or a miss. */
    findTool: (source: Source, name: string, caller: Caller) =>
      asToolError(source, findTool(source, name, caller)),

    /** Runs a tool. The result is its source's own, less any credential. A large integer in it is a bigint. */
    call: (target: CallTarget, args: unknown, context: ToolContext) =>
      asToolError(target.source, send(target, args as JsonObject, context)),

    /** Ends every server that was started, without waiting for calls. */
    async close(): Promise<void> {
      for (const { stop } of sources.values()) stop.abort()
      await Promise.all([connections.close(), ...[...sources.values()].map(({ asking }) => asking)])
    },
  }
}

/** A source's faults hold no secret, so the model may read them. */
function asToolError<T>({ name }: Source, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    if (!(error instanceof ToolsiftError)) throw error
    throw error.code === 'upstream_failed'
      ? new SourceFailure(name, error.message)
      : new ToolError(error.message)
  })
}

const named = new WeakMap<Listing, Map<string, NamedTool>>()

function byName(source: Source, listing: Listing): Map<string, NamedTool> {
  if (!named.has(listing))
    named.set(listing, new Map(nameLiveTools(source, listing).map((tool) => [tool.name, tool])))
  return named.get(listing)!
}
