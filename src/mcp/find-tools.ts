import type { CallToolResult } from '@modelcontextprotocol/server'
import * as z from 'zod'
import { foundOf, isInconclusive, OUTAGE, queriesIn, SEARCH_TOOL } from '../call/search-tool.js'
import { ToolError } from '../call/tool-error.js'
import { hasCode, messageOf } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import { validate } from '../common/validate.js'
import type { ToolResult } from '../search/reply.js'
import { loadRequest, searchRequest } from '../search/request.js'
import type { SearchService } from '../search/service.js'
import { errorResult, type McpCall, type McpTool, textResult } from './server.js'

/** Why the catalog lacks tools. */
export interface Caveat {
  text: string
  /** Whether they are on their way. */
  passing?: boolean
}

export interface FindToolsOptions {
  search: Pick<SearchService, 'search' | 'loadTools'>
  /** What the model reads of a tool. */
  present(tool: ToolResult): object
  /** Default: the catalog is always whole. */
  caveat?(): Caveat | undefined
  /** Hears of each error that the model is not shown. */
  onError(error: unknown): void
}

/** Models add keys of their own, which are dropped. */
const searchInput = z.object(searchRequest.pick({ query: true, limit: true, detail: true }).shape)
const loadInput = z.object(loadRequest.pick({ names: true }).shape)

/** `search_tools` and `load_tools`. Definitions travel in their results. */
export function findTools({ search, present, caveat, onError }: FindToolsOptions): McpTool[] {
  function reader<Input extends z.ZodType>(
    { name, description }: { name: string; description: string },
    input: Input,
    read: (input: z.output<Input>, call: McpCall) => Promise<object>,
  ): McpTool {
    const { $schema, ...schema } = z.toJSONSchema(input, { io: 'input' })
    return {
      definition: {
        name,
        description,
        inputSchema: schema as McpTool['definition']['inputSchema'],
        annotations: { readOnlyHint: true, openWorldHint: false },
      },
      async answer(call) {
        try {
          const reply = await read(validate(input, tidied(call.args), 'invalid_request'), call)
          return textResult(JSON.stringify(reply))
        } catch (error) {
          return failure(error)
        }
      },
    }
  }

  function failure(error: unknown): CallToolResult {
    const isForModel =
      error instanceof ToolError ||
      hasCode(error, 'invalid_request') ||
      hasCode(error, 'no_snapshot')
    if (isForModel) return errorResult(messageOf(error))
    onError(error)
    return errorResult(OUTAGE)
  }

  return [
    reader(SEARCH_TOOL, searchInput, async (request, { caller }) => {
      const { match, tools, included, degraded } = await search.search(request, caller)
      const hits = tools.map(({ definition: spec, prerequisiteOf }) => ({ spec, prerequisiteOf }))
      const { text, passing } = caveat?.() ?? {}
      if (tools.length === 0 && !passing && isInconclusive(degraded)) throw new ToolError(OUTAGE)
      const lacking = passing || match !== 'strong' ? text : undefined
      // The advice after a poor match is to stop searching, which is wrong while tools are coming.
      const { note } = foundOf({ match: passing ? 'strong' : match, tools: hits })
      return {
        match,
        tools: tools.map(present),
        included: included.length > 0 ? included.map(present) : undefined,
        note: [lacking, note].join(' ').trim() || undefined,
      }
    }),
    reader(
      { name: 'load_tools', description: 'Get the whole definitions of tools, by their names.' },
      loadInput,
      async (request, { caller }) => {
        const { tools, missing } = await search.loadTools(request, caller)
        const note = missing.length > 0 ? caveat?.()?.text : undefined
        return { tools: tools.map(present), missing, note }
      },
    ),
  ]
}

/** Some hosts send `null` for an argument that was left out, and a list as JSON text. */
function tidied({ query, ...others }: JsonObject): JsonObject {
  const queries = queriesIn(query)
  const given = Object.entries(others).filter(([, value]) => value !== null)
  return { ...Object.fromEntries(given), query: queries.length === 1 ? queries[0] : queries }
}
