import * as z from 'zod'
import { ToolsiftError } from '../common/errors.js'
import { qualifiedName } from '../tool/name.js'
import type { ToolResult } from './reply.js'
import type { SearchService } from './service.js'

export const labelledQuery = z.object({
  query: z.union([z.string(), z.array(z.string())], 'must be a string, or a list of strings'),
  context: z.string().optional(),
  tools: z.array(z.string(), 'must list the tools that the query needs, or be [] if none fits'),
})

/** A query and every tool that it needs, by either name. No tools means that nothing fits. */
export type LabelledQuery = z.output<typeof labelledQuery> & {
  /** Where it came from, for messages. */
  place?: () => string
}

export interface Case extends Omit<LabelledQuery, 'tools' | 'place'> {
  /** For each label, the tools that it may mean. */
  needed: string[][]
  /** Runs a request for this case, so that a fault in it names its place. */
  placed<Reply>(asking: Promise<Reply>): Promise<Reply>
}

export async function everyTool(service: Pick<SearchService, 'listTools'>): Promise<ToolResult[]> {
  const tools: ToolResult[] = []
  let cursor: string | undefined
  do {
    const page = await service.listTools({ cursor, limit: 1000, detail: 'full' })
    tools.push(...page.tools)
    cursor = page.nextCursor
  } while (cursor)
  return tools
}

/** A label is the name that a model calls, or else a published name, which several tools may share. */
export function resolveLabels(
  labelled: readonly LabelledQuery[],
  catalog: readonly ToolResult[],
): Case[] {
  const names = new Map<string, string[]>()
  for (const tool of catalog) {
    for (const label of new Set([tool.originalName, qualifiedName(tool)])) {
      if (!names.get(label)?.push(tool.name)) names.set(label, [tool.name])
    }
  }
  for (const { name } of catalog) names.set(name, [name])

  return labelled.map(({ query, context, tools, place }, i) => {
    const fault = (what: string) =>
      new ToolsiftError('invalid_request', `${place?.() ?? `queries[${i}]`}: ${what}`)
    const unknown = tools.find((label) => !names.has(label))
    if (unknown !== undefined)
      throw fault(`the label ${JSON.stringify(unknown)} names no tool that this caller can see.`)
    return {
      query,
      context,
      needed: [...new Set(tools)].map((label) => names.get(label)!),
      placed: (asking) =>
        asking.catch((error: unknown) => {
          throw error instanceof ToolsiftError && error.code === 'invalid_request'
            ? fault(error.message)
            : error
        }),
    }
  })
}
