import type { CallToolResult } from '@modelcontextprotocol/server'
import * as z from 'zod'
import { foundOf, OUTAGE, SEARCH_TOOL } from '../agent/search-tool.js'
import { hasCode, messageOf } from '../common/errors.js'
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
          const reply = await read(validate(input, call.args, 'invalid_request'), call)
          return textResult(JSON.stringify(reply))
        } catch (error) {
          return failure(error)
        }
      },
    }
  }

  function failure(error: unknown): CallToolResult {
    if (hasCode(error, 'invalid_request') || hasCode(error, 'no_snapshot')) {
      return errorResult(messageOf(error))
    }
    onError(error)
    return errorResult(OUTAGE)
  }

  return [
    reader(SEARCH_TOOL, searchInput, async (request, { caller }) => {
      const { match, tools, included } = await search.search(request, caller)
      const hits = tools.map(({ definition: spec, prerequisiteOf }) => ({ spec, prerequisiteOf }))
      const { text, passing } = caveat?.() ?? {}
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
