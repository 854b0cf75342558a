import type * as z from 'zod'
import { encodeJson } from '../common/bytes.js'
import type { Degraded } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import { VERSION } from '../common/version.generated.js'
import type {
  ListedTool,
  ListReply,
  LoadReply,
  StatusReply,
  ToolResult,
} from '../schema/replies.js'
import type { listRequest, loadRequest } from '../schema/requests.js'
import type { Snapshot } from '../snapshot/open.js'
import type { Detail } from '../tool/formats.js'
import { estimateTokens, type Format, toDefinition } from '../tool/formats.js'
import type { NamedTool } from '../tool/tool.js'
import { needsApproval } from '../tool/tool.js'
import type { Served } from './view.js'
import { candidatesFor, findByName, type View } from './view.js'

/** The cursor is the last name given, so paging survives a new snapshot. */
export function listTools(
  { cursor, limit, format, detail }: z.output<typeof listRequest>,
  { snapshot, degraded }: Served,
  view: View,
): ListReply<Format> {
  const all = view.searchable
  const rest = cursor ? all.filter((tool) => snapshot.cards()[tool]!.name > cursor) : all
  const tools: ListedTool<Format>[] = []
  let bytes = 0
  for (const number of rest.subarray(0, limit)) {
    const tool = snapshot.tool(number)
    const listed = { ...toResult(tool, format, detail), ...(tool.tags && { tags: tool.tags }) }
    bytes += encodeJson(listed).length
    if (bytes > LIMITS.pageBytes && tools.length > 0) break
    tools.push(listed)
  }
  return {
    tools,
    total: all.length,
    ...(rest.length > tools.length && { nextCursor: tools.at(-1)!.name }),
    ...replyEnd(snapshot.id, degraded),
  }
}

export function loadTools(
  { names, format, detail }: z.output<typeof loadRequest>,
  { snapshot, degraded }: Served,
  view: View,
): LoadReply<Format> {
  const found = new Map<string, NamedTool>()
  const missing: string[] = []
  for (const name of new Set(names)) {
    const number = findByName(snapshot, view, name)
    const tool =
      view.provided.find((it) => it.name === name) ??
      (number === undefined ? undefined : snapshot.tool(number))
    if (tool) found.set(tool.name, tool)
    else missing.push(name)
  }
  const tools = [...found.values()].map((tool) => toResult(tool, format, detail))
  const ambiguous = missing
    .map((name) => ({ name, candidates: candidatesFor(snapshot, view, name) }))
    .filter(({ candidates }) => candidates.length > 0)
  return {
    tools,
    missing,
    ...(ambiguous.length > 0 && { ambiguous }),
    ...replyEnd(snapshot.id, degraded),
  }
}

export function statusOf({ snapshot, degraded }: Served, view: View): StatusReply {
  const visible = view.searchable
  const counts = new Map<string, number>()
  for (const tool of visible) {
    const { source } = snapshot.cards()[tool]!
    if (source) counts.set(source, (counts.get(source) ?? 0) + 1)
  }
  return {
    version: VERSION,
    model: snapshot.model,
    tools: visible.length,
    sources: [...counts].map(([name, tools]) => ({ name, tools })),
    tokens: tokensOf(snapshot, visible),
    ...replyEnd(snapshot.id, degraded),
  }
}

const tokenCounts = new WeakMap<Snapshot, Uint32Array>()

/** Decodes each definition once for each snapshot, however many callers ask. */
function tokensOf(snapshot: Snapshot, tools: Uint32Array): number {
  const counts = tokenCounts.get(snapshot) ?? new Uint32Array(snapshot.toolCount)
  tokenCounts.set(snapshot, counts)
  return tools.reduce((sum, tool) => {
    counts[tool] ||= estimateTokens(toDefinition(snapshot.tool(tool), 'mcp'))
    return sum + counts[tool]
  }, 0)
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
export function replyEnd(snapshot: string, degraded: readonly Degraded[]) {
  return degraded.length > 0 ? { snapshot, degraded: [...degraded] } : { snapshot }
}
