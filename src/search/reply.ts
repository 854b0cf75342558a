import type { Match } from '../ranking/match.js'
import type { Hit } from '../ranking/rank.js'
import { type Definitions, type Detail, type Format, toDefinition } from '../tool/formats.js'
import type { HttpOperation } from '../tool/http-operation.js'
import { type NamedTool, needsApproval } from '../tool/tool.js'

/** Why an answer is not the normal one. */
export const DEGRADED = {
  query_cut: 'The query was too long to embed whole, so its middle was left out.',
  model_unavailable: 'The model could not run, so keywords alone ranked the tools.',
  store_unavailable: 'The store cannot be read, so the answer may be out of date.',
  snapshot_stale: 'A newer snapshot has not loaded, so the one before it answered.',
  catalog_incomplete: 'The catalog is still being indexed, so some tools are missing.',
  catalog_invalid: 'The catalog’s last edit did not build, so the version before it answered.',
} as const

export type Degraded = keyof typeof DEGRADED

export interface ToolResult<F extends Format = 'mcp'> {
  /** What a model calls. */
  name: string
  /** As published. */
  originalName: string
  source?: string
  category?: string
  /** Whether a person must confirm each call. */
  approval: boolean
  /** Ready to send to the provider. */
  definition: Definitions[F]
  /** For an OpenAPI tool: its method, its path, and where each argument goes. */
  http?: HttpOperation
}

export interface FoundTool<F extends Format = 'mcp'> extends ToolResult<F> {
  score: number
  /** Set when this tool is here because the named one needs it first. */
  prerequisiteOf?: string
  /** With `explain`: the parts that add up to the score. */
  explain?: Hit['parts']
}

export interface ListedTool<F extends Format = 'mcp'> extends ToolResult<F> {
  tags?: string[]
}

interface Reply {
  snapshot: string
  degraded?: Degraded[]
}

export interface SearchReply<F extends Format = 'mcp'> extends Reply {
  match: Match
  tools: FoundTool<F>[]
  /** Pinned, system and provided tools. They are outside the limit, and never repeated in `tools`. */
  included: ToolResult<F>[]
  /** What to try, when `tools` is empty. */
  hint?: string
}

export interface ListReply<F extends Format = 'mcp'> extends Reply {
  tools: ListedTool<F>[]
  total: number
  /** Absent on the last page. */
  nextCursor?: string
}

export interface LoadReply<F extends Format = 'mcp'> extends Reply {
  tools: ToolResult<F>[]
  missing: string[]
}

export interface StatusReply extends Reply {
  version: string
  model: string
  /** How many tools the caller can see, in all and by source. */
  tools: number
  sources: { name: string; tools: number }[]
  /** About what all their definitions would cost in a prompt, in the MCP format. */
  tokens: number
}

export function toResult<F extends Format>(
  tool: NamedTool,
  format: F,
  detail: Detail,
): ToolResult<F> {
  const { name, originalName, source, category, http } = tool
  return {
    name,
    originalName,
    ...(source && { source }),
    ...(category && { category }),
    approval: needsApproval(tool),
    definition: toDefinition(tool, format, detail),
    ...(http && { http }),
  }
}

/** The fields that end every reply. */
export function replyEnd(snapshot: string, degraded: readonly Degraded[]): Reply {
  return degraded.length > 0 ? { snapshot, degraded: [...degraded] } : { snapshot }
}
