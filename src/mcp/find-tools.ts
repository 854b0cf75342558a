import * as z from 'zod'
import type { Caller } from '../access/caller.js'
import { coerce } from '../call/coerce.js'
import {
  foundOf,
  instructionsFor,
  outage,
  readQuery,
  refuseInconclusive,
  SEARCH_TOOL,
} from '../call/search-tool.js'
import { hasCode, messageOf } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import { validate } from '../common/validate.js'
import type { ToolResult } from '../schema/replies.js'
import { jsonSchemaOf, loadRequest, searchRequest } from '../schema/requests.js'
import type { CatalogNotice, SearchService } from '../search/service.js'
import type { ToolSpec } from '../tool/formats.js'
import type { McpEndpoint, McpTool } from './server.js'
import { answerOverHttp, errorResult, textResult } from './server.js'

export interface Searcher {
  search: Pick<SearchService, 'search' | 'loadTools' | 'status'>
  notice(): CatalogNotice | undefined
}

const HOW_TO_USE = 'It gives the definitions of tools, and does not run them.'
const READ_ONLY = { readOnlyHint: true, openWorldHint: false }

/** Models add keys of their own, which these drop. */
const searchOptions = z.object(searchRequest.pick({ limit: true, detail: true }).shape)
const loadInput = z.object(loadRequest.pick({ names: true }).shape)

/** `/mcp` on a server that finds tools, and leaves running them to its client. */
export function createSearchEndpoint(searcher: Searcher, onError: (error: unknown) => void) {
  const endpoint: McpEndpoint = {
    tools: searchTools(
      searcher,
      ({ definition, ...about }) => ({ ...about, ...definition }),
      onError,
    ),
    instructions: async (caller) =>
      instructionsFor(HOW_TO_USE, await sourcesSeenBy(searcher, caller)),
  }
  return answerOverHttp.bind(undefined, endpoint)
}

/** Gives none in an outage: the client can still connect, and its first search reports the fault. */
export function sourcesSeenBy({ search }: Searcher, caller?: Caller): Promise<string[]> {
  return search.status(caller).then(
    ({ sources }) => sources.map(({ name }) => name),
    () => [],
  )
}

/**
 * `search_tools` and `load_tools`. Definitions travel in their results.
 *
 * @param present What the model reads of a tool.
 */
export function searchTools(
  { search, notice }: Searcher,
  present: (tool: ToolResult) => object,
  onError: (error: unknown) => void,
): McpTool[] {
  function readOnlyTool(
    { name, description, inputSchema }: ToolSpec,
    read: (args: JsonObject, caller: Caller | undefined) => Promise<object>,
  ): McpTool {
    return {
      definition: {
        name,
        description,
        inputSchema: { ...inputSchema, type: 'object' },
        annotations: READ_ONLY,
      },
      async answer({ args, caller }) {
        // Some hosts send `null` for an argument that was left out.
        const given = Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))
        try {
          return textResult(JSON.stringify(await read(coerce(given, inputSchema), caller)))
        } catch (error) {
          const isForModel = hasCode(error, 'invalid_request') || hasCode(error, 'no_snapshot')
          return errorResult(messageOf(isForModel ? error : outage(error, onError)))
        }
      },
    }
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
      { ...SEARCH_TOOL, inputSchema: { ...inputSchema, properties } },
      async (args, caller) => {
        const request = {
          ...validate(searchOptions, args, 'invalid_request'),
          query: readQuery(args.query),
        }
        const { match, matches, tools, included, degraded, missing, omitted } = await search.search(
          request,
          caller,
        )
        const { text, isTemporary } = notice() ?? {}
        if (tools.length === 0 && !isTemporary) refuseInconclusive(degraded)
        const hits = tools.map(({ definition: spec, prerequisiteOf }) => ({ spec, prerequisiteOf }))
        // The advice after a poor match is to stop searching, which is wrong while tools are coming.
        const { note } = foundOf({
          match: isTemporary ? 'strong' : match,
          matches,
          tools: hits,
          missing,
          omitted,
        })
        return {
          match,
          matches,
          tools: tools.map(present),
          included: included.length > 0 ? included.map(present) : undefined,
          note: [isTemporary || match !== 'strong' ? text : '', note].join(' ').trim() || undefined,
        }
      },
    ),
    readOnlyTool(load, async (args, caller) => {
      const { tools, missing } = await search.loadTools(
        validate(loadInput, args, 'invalid_request'),
        caller,
      )
      return {
        tools: tools.map(present),
        missing,
        note: missing.length > 0 ? notice()?.text : undefined,
      }
    }),
  ]
}
