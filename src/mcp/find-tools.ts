import * as z from 'zod'
import type { Caller } from '../access/caller.js'
import { coerce } from '../call/coerce.js'
import { ambiguity, Refusal } from '../call/outcome.js'
import {
  foundOf,
  instructionsFor,
  outage,
  readQuery,
  readSource,
  refuseInconclusive,
  SEARCH_TOOL,
  sourceNamed,
} from '../call/search-tool.js'
import type { Awaitable } from '../common/async.js'
import type { AuditEvent } from '../common/audit.js'
import { eventOf } from '../common/audit.js'
import { DEGRADED, hasCode, messageOf, ToolsiftError } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import { validate } from '../common/validate.js'
import type { DownSource, Engine } from '../engine.js'
import type { LoadReply, ToolResult } from '../schema/replies.js'
import { FILTER_ENTRIES, jsonSchemaOf, loadRequest, searchRequest } from '../schema/requests.js'
import type { ToolSpec } from '../tool/formats.js'
import type { McpCall, McpEndpoint, McpTool } from './server.js'
import { errorResult, textResult } from './server.js'

export type Searcher = Pick<Engine, 'search' | 'notice' | 'downSources'>

/** How an endpoint offers what it finds. */
export interface Offer {
  /** The only sources worth searching. Default: all. */
  sources?: readonly string[]
  /** What the model reads of a tool. Undefined leaves it out. */
  present(tool: ToolResult): object | undefined
}

const HOW_TO_USE = 'It gives the definitions of tools, and does not run them.'
const READ_ONLY = { readOnlyHint: true, openWorldHint: false }

/** Models add keys of their own, which these drop. */
const searchOptions = z.object(searchRequest.pick({ limit: true, detail: true }).shape)
const loadInput = z.object(loadRequest.pick({ names: true }).shape)

/** `/mcp` on a server that finds tools, and leaves running them to its client. */
export function createSearchEndpoint(
  searcher: Searcher,
  onError: (error: unknown) => void,
): McpEndpoint {
  const offer: Offer = { present: ({ definition, ...about }) => ({ ...about, ...definition }) }
  return {
    tools: searchTools(searcher, () => offer, onError),
    instructions: async (caller) =>
      instructionsFor(HOW_TO_USE, await sourcesSeenBy(searcher, caller)),
  }
}

/** Gives none in an outage: the client can still connect, and its first search reports the fault. */
export function sourcesSeenBy({ search }: Searcher, caller?: Caller): Promise<string[]> {
  return search.status(caller).then(
    ({ sources }) => sources.map(({ name }) => name),
    () => [],
  )
}

/** `search_tools` and `load_tools`. Definitions travel in their results. */
export function searchTools(
  searcher: Searcher,
  currentOffer: () => Awaitable<Offer>,
  onError: (error: unknown) => void,
): McpTool[] {
  const { search, notice, downSources } = searcher

  function readOnlyTool(
    action: AuditEvent['action'],
    { name, description, inputSchema }: ToolSpec,
    read: (args: JsonObject, call: McpCall, offer: Offer) => Promise<[object, AuditEvent]>,
  ): McpTool {
    return {
      definition: {
        name,
        description,
        inputSchema: { ...inputSchema, type: 'object' },
        annotations: READ_ONLY,
      },
      async answer(call) {
        const startedAt = performance.now()
        // Some hosts send `null` for an argument that was left out.
        const given = Object.fromEntries(
          Object.entries(call.args).filter(([, value]) => value !== null),
        )
        try {
          const [reply, event] = await read(coerce(given, inputSchema), call, await currentOffer())
          call.audit(event, startedAt)
          return textResult(JSON.stringify(reply))
        } catch (error) {
          const isCoded = error instanceof ToolsiftError || error instanceof Refusal
          call.audit({ action, outcome: isCoded ? error.code : 'internal' }, startedAt)
          const isForModel = hasCode(error, 'invalid_request') || hasCode(error, 'no_snapshot')
          return errorResult(messageOf(isForModel ? error : outage(error, onError)))
        }
      },
    }
  }

  /** The filter that keeps a search to the source that the model named, or else to those on offer. */
  async function filterOf(
    given: string | undefined,
    caller: Caller | undefined,
    { sources }: Offer,
  ) {
    if (given === undefined) {
      if (!sources || sources.length > FILTER_ENTRIES) return undefined
      // An empty list would filter nothing.
      return sources.length > 0 ? { sources: [...sources] } : { names: ['!'] }
    }
    const seen = [...(await search.status(caller)).sources, ...(await downSources(caller))]
    const names = [...new Set(seen.map(({ name }) => name))].filter(
      (it) => sources?.includes(it) ?? true,
    )
    return {
      sources: [
        notice()?.isTemporary && !names.includes(given) ? given : sourceNamed(given, names),
      ],
    }
  }

  /** Why a tool may be missing, or a found one may fail. */
  async function caveats(
    caller: Caller | undefined,
    { tools, degraded }: Pick<LoadReply, 'tools' | 'degraded'>,
    mayLack: boolean,
  ) {
    const { text, isTemporary } = notice() ?? {}
    const down = (await downSources(caller)).filter(({ name, hasTools }) =>
      hasTools ? tools.some(({ source }) => source === name) : mayLack,
    )
    return [
      ...(text && (isTemporary || mayLack) ? [text] : []),
      ...(degraded?.includes('access_check_failed') ? [DEGRADED.access_check_failed] : []),
      ...down.map(describeDown),
    ]
  }

  const { inputSchema } = SEARCH_TOOL
  const properties = { ...inputSchema.properties, ...jsonSchemaOf(searchOptions).properties }
  const load = {
    name: 'load_tools',
    description: 'Get the whole definitions of tools, by their names.',
    inputSchema: jsonSchemaOf(loadInput),
  }
  return [
    readOnlyTool(
      'search',
      { ...SEARCH_TOOL, inputSchema: { ...inputSchema, properties } },
      async (args, { caller, instructed }, offer) => {
        const request = {
          ...validate(searchOptions, args, 'invalid_request'),
          query: readQuery(args.query),
          filter: await filterOf(readSource(args.source), caller, offer),
        }
        const reply = await search.search(request, caller)
        const [tools, included] = [
          reply.tools.filter(offer.present),
          reply.included.filter(offer.present),
        ]
        // The search's confidence was in its own best tool.
        const isWhole = tools[0] === reply.tools[0]
        const match = isWhole ? reply.match : tools.length > 0 ? 'weak' : 'none'
        const { isTemporary } = notice() ?? {}
        if (tools.length === 0 && !isTemporary) refuseInconclusive(reply.degraded)
        const isDue = isWhole && reply.instructions && !instructed.has(reply.instructions.source)
        if (isDue) instructed.add(reply.instructions!.source)
        const { note } = foundOf({
          ...reply,
          // The advice after a poor match is to stop searching, which is wrong while tools are coming.
          match: isTemporary ? 'strong' : match,
          tools: tools.map(({ definition: spec, prerequisiteOf }) => ({ spec, prerequisiteOf })),
          instructions: isDue ? reply.instructions : undefined,
        })
        const notes = [...(await caveats(caller, reply, match !== 'strong')), note]
        const shown = {
          match,
          matches: reply.matches,
          tools: tools.map(offer.present),
          included: included.length > 0 ? included.map(offer.present) : undefined,
          note: notes.join(' ').trim() || undefined,
        }
        return [shown, eventOf({ ...reply, match, tools }, request.query)]
      },
    ),
    readOnlyTool('load', load, async (args, { caller }, { present }) => {
      const reply = await search.loadTools(validate(loadInput, args, 'invalid_request'), caller)
      const tools = reply.tools.filter(present)
      const missing = [
        ...reply.missing,
        ...reply.tools.filter((it) => !tools.includes(it)).map(({ name }) => name),
      ]
      const notes = [
        ...(reply.ambiguous ?? []).map(({ name, candidates }) => ambiguity(name, candidates)),
        ...(missing.length > 0 ? await caveats(caller, reply, true) : []),
      ]
      return [
        { tools: tools.map(present), missing, note: notes.join(' ') || undefined },
        eventOf({ ...reply, tools }),
      ]
    }),
  ]
}

export function describeDown({ name, hasTools, cause }: DownSource): string {
  const effect = hasTools ? 'calls to its tools may fail' : 'its tools are missing'
  return `The source ${JSON.stringify(name)} is down, so ${effect}${cause ? `: ${cause.replace(/\.$/, '')}` : ''}.`
}
