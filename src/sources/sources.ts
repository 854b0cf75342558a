import type { CallToolResult } from '@modelcontextprotocol/client'
import pMap from 'p-map'
import { ToolError } from '../call/outcome.js'
import type { ToolContext } from '../call/runnable.js'
import type { CatalogOptions } from '../catalog/catalog.js'
import type { Config, Source } from '../catalog/config/schema.js'
import { isLive } from '../catalog/config/schema.js'
import type { Listing, SourceAnswer } from '../catalog/listings.js'
import { nameLiveTools } from '../catalog/listings.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import type { HttpReply } from './http/call.js'
import { callHttpOperation } from './http/call.js'
import { createConnections } from './mcp/pool.js'
import type { CallTarget } from './resolve.js'
import { baseUrlOf, mcpAddressOf, resolveSource } from './resolve.js'

export interface SourcesOptions extends Pick<CatalogOptions, 'variables' | 'allowCommands'> {
  /** Added to the environment of every server that is started. */
  commandEnv?: Record<string, string>
  /** A backstop for a server that never finishes starting. The call path's timeout comes first. */
  callTimeoutMs?: number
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
  /** Its tools by name, as the connection that calls use listed them. */
  callable?: Promise<Map<string, CallTarget>>
}

/** More servers starting at once would starve each other of the time that they are given. */
export const SOURCES_AT_ONCE = 16
/** How long an answer stands before `refresh` asks again. */
const FRESH_MS = { up: 3_600_000, down: 60_000 }
const NO_COMMANDS =
  'commands do not run here. Run "toolsift pull", and deploy the file that it saves'

export type Sources = ReturnType<typeof createSources>

/** Everything that talks to a config's sources: their listings, when to ask again, and calls. */
export function createSources(options: SourcesOptions) {
  const { variables, allowCommands, commandEnv, callTimeoutMs: timeoutMs = 3_600_000 } = options
  const connections = createConnections()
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
    return (await import('./list.js')).listSource(withEnv(source), { variables, signal })
  }

  async function ask(source: Source, known: Known, { signal, onAnswer }: RefreshOptions) {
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
  }

  /** Lists a command's tools through the connection that calls use, so that its server starts once. */
  async function listCallable(source: Source): Promise<Map<string, CallTarget>> {
    async function load({ signal }: { signal: AbortSignal }) {
      const address = mcpAddressOf(await resolveSource(withEnv(source), { variables }))!
      return (await connections.use(keyOf(source), address, (it) =>
        it.listTools({ signal, timeoutMs }),
      )) as object[]
    }
    const listing = await list(source.command ? { ...source, load } : source)
    return new Map(
      nameLiveTools(source, listing).map((tool) => [
        tool.name,
        { tool, source, documentUrl: listing.baseUrl },
      ]),
    )
  }

  async function send(
    { tool, source, documentUrl }: CallTarget,
    args: JsonObject,
    { caller, signal }: ToolContext,
  ): Promise<HttpReply | CallToolResult> {
    const resolved = await resolveSource(withEnv(source), { variables, caller })
    if (tool.http) {
      const baseUrl = baseUrlOf(resolved, documentUrl)
      return callHttpOperation(tool.http, args, { baseUrl, headers: resolved.headers, signal })
    }
    return connections.use(keyOf(source), mcpAddressOf(resolved)!, (connection) =>
      connection.callTool(tool.originalName, args, { signal, timeoutMs }),
    )
  }

  return {
    /** Asks the live sources that are due, side by side, and ends when none is being asked. */
    async refresh(config: Config, refresh: RefreshOptions = {}): Promise<void> {
      const live = config.sources.filter(isLive).map((source) => [source, knownOf(source)] as const)
      // An answer that is already on its way may be from before the change that prompted this.
      if (refresh.all) await Promise.all(live.map(([, known]) => known.asking))
      const due = live.filter(([, known]) => !known.asking && (refresh.all || isStale(known)))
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
        known.callable = undefined
        if (kept.has(key)) continue
        known.stop.abort()
        sources.delete(key)
      }
      connections.keepOnly(kept)
    },

    /** A tool as its live source lists it. The source is asked again after a failure or a miss. */
    async findTool(source: Source, name: string): Promise<CallTarget | undefined> {
      const known = knownOf(source)
      const earlier = known.callable
      const found = (await earlier?.catch(() => undefined))?.get(name)
      if (found) return found
      if (known.callable === earlier) known.callable = undefined
      known.callable ??= listCallable(source)
      return (await asToolError(source, known.callable)).get(name)
    },

    /** Runs a tool. The result is its source's own, whole. */
    call: (target: CallTarget, args: unknown, context: ToolContext) =>
      asToolError(target.source, send(target, args as JsonObject, context)),

    /** Ends every server that was started, without waiting for calls. */
    async close(): Promise<void> {
      for (const { stop } of sources.values()) stop.abort()
      await Promise.all([connections.close(), ...[...sources.values()].map(({ asking }) => asking)])
    },
  }
}

function isStale({ answer, answeredAt }: Known): boolean {
  return !answer || Date.now() - answeredAt >= FRESH_MS[answer.listing ? 'up' : 'down']
}

/** A source's faults hold no secret, so the model may read them. */
function asToolError<T>({ name }: Source, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    if (!(error instanceof ToolsiftError)) throw error
    const isSourcesFault = error.code === 'upstream_failed'
    throw new ToolError(`${isSourcesFault ? `The source "${name}" failed: ` : ''}${error.message}`)
  })
}
