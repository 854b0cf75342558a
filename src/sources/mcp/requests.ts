import type { CallToolResult, Client, RequestOptions, Tool } from '@modelcontextprotocol/client'
import * as z from 'zod'
import { SCHEMA_KEYS } from '../../catalog/read-tool.js'
import { isObject, type JsonObject } from '../../common/json.js'
import { withPlainIntegers } from '../../common/large-integers.js'
import { LIMITS } from '../../common/limits.js'
import { tagIntegers, untagIntegers } from './wire.js'

/** Every page of a server's tools, as it sent them. */
export interface ToolList {
  tools: unknown[]
  warnings: string[]
  /** What the server says of using them, from the handshake. */
  instructions?: string
}

const toolPage = z.object({ tools: z.array(z.unknown()), nextCursor: z.unknown().optional() })
const startedTask = z.object({ task: z.object({ taskId: z.string() }) })
const taskResult = z.looseObject({ content: z.array(z.unknown()).default([]) })

/** The SDK's own listing stops at a few dozen pages, and refuses schemas that a catalog takes. */
export async function listEveryPage(client: Client, options: RequestOptions): Promise<ToolList> {
  const pages: unknown[][] = []
  const cursors = new Set<string>()
  let [count, characters] = [0, 0]
  for (let params = {}; ; ) {
    const page = await client.request({ method: 'tools/list', params }, toolPage, options)
    pages.push(withPlainIntegers(untagIntegers(page.tools.map(withSchema))) as unknown[])
    count += page.tools.length
    characters += JSON.stringify(page).length
    if (count > LIMITS.tools) throw new Error(`it lists more than ${LIMITS.tools} tools`)
    if (characters > LIMITS.catalogFileBytes)
      throw new Error(
        `its tools come to more than the limit of ${LIMITS.catalogFileBytes / 2 ** 20} MB`,
      )
    const cursor = page.nextCursor
    if (typeof cursor !== 'string' || cursors.has(cursor)) {
      // An empty cursor is valid, but some servers send one on every page to mean that there is no more.
      const warnings =
        typeof cursor === 'string' && cursor
          ? ['its pages of tools run in a circle, so some may be missing.']
          : []
      return { tools: pages.flat(), warnings, instructions: client.getInstructions() }
    }
    cursors.add(cursor)
    params = { cursor }
  }
}

/** Without a schema, a tool that has a key such as `tools` would be read as a group. */
const withSchema = (tool: unknown) =>
  isObject(tool) && !SCHEMA_KEYS.some((key) => key in tool) ? { ...tool, inputSchema: {} } : tool

export const entriesNamed = ({ tools }: ToolList, name: string) =>
  tools.filter((tool): tool is JsonObject => isObject(tool) && tool.name === name)

/** @param listed The tool as the server listed it, which may ask for headers or for a task. */
export async function sendCall(
  client: Client,
  name: string,
  input: JsonObject,
  listed: JsonObject = {},
  options: RequestOptions,
): Promise<CallToolResult> {
  const params = { name, arguments: tagIntegers(input) }
  const needsTask = isObject(listed.execution) && listed.execution.taskSupport === 'required'
  // Without the output schema, the result passes through unjudged.
  const toolDefinition = { name, inputSchema: listed.inputSchema ?? {} } as Tool
  const result =
    needsTask && client.getProtocolEra() !== 'modern'
      ? await runAsTask(client, params, options)
      : await client.callTool(params, { ...options, toolDefinition })
  return untagIntegers(withoutProtocolMeta(result))
}

async function runAsTask(client: Client, params: object, options: RequestOptions) {
  const call = { method: 'tools/call', params: { ...params, task: {} } }
  const { task } = await client.request(call, startedTask, options)
  try {
    // The server answers this once the task has ended.
    const result = await client.request(
      { method: 'tasks/result', params: task },
      taskResult,
      options,
    )
    return result as CallToolResult
  } catch (error) {
    client.request({ method: 'tasks/cancel', params: task }, z.unknown()).catch(() => {})
    throw error
  }
}

/** These keys describe the server and its connection, and would pass for the gateway's own. */
function withoutProtocolMeta({ _meta = {}, ...result }: CallToolResult): CallToolResult {
  const kept = Object.entries(_meta).filter(([key]) => !key.startsWith('io.modelcontextprotocol/'))
  return kept.length > 0 ? { ...result, _meta: Object.fromEntries(kept) } : result
}
