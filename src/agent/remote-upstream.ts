import { ANONYMOUS } from '../access/caller.js'
import { fromMcp } from '../call/mcp-result.js'
import { ToolError } from '../call/outcome.js'
import type { ToolRunner } from '../call/runnable.js'
import { ToolsiftError } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import { isObject } from '../common/json.js'
import { startsWithSource } from '../tool/name.js'
import type { Client } from './client.js'
/**
 * Runs a toolbox's imported tools on a gateway or deployment, which holds their credentials. The
 * toolbox still asks for approval, so its key needs `--approve` for the tools that the server confirms.
 * It says whether it asked, since the server may know a tool as riskier than the search did.
 *
 * @example
 * const client = createClient({ url, apiKey })
 * const toolbox = await createToolbox({ search: client, upstream: await remoteUpstream(client) })
 */
export async function remoteUpstream(
  client: Pick<Client, 'callTool' | 'runnableSources'>,
): Promise<ToolRunner> {
  const sources = await client.runnableSources()
  return {
    sources,
    resolve({ name, originalName = name, source, approval, definition }) {
      if (
        !sources.some((it) => (source === undefined ? startsWithSource(name, it) : it === source))
      )
        return undefined
      const { description = '', inputSchema = { type: 'object' }, annotations } = definition ?? {}
      return {
        name,
        originalName,
        source,
        description,
        inputSchema,
        annotations,
        approval,
        imported: true,
        run: (input, { caller, attributes, signal }) =>
          client
            // With no caller of its own, a toolbox acts as its key.
            .callTool(
              { name, arguments: input as JsonObject, attributes, approved: approval !== false },
              caller === ANONYMOUS ? undefined : caller,
              signal,
            )
            .catch((error: unknown) => {
              throw error instanceof ToolsiftError && error.code !== 'unauthorized'
                ? new ToolError(error.message)
                : error
            }),
        forModel: (result) =>
          isObject(result) && Array.isArray(result.content) ? fromMcp(result as never) : result,
      }
    },
    async close() {},
  }
}
