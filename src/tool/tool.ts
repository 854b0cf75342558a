import type { JsonObject } from '../common/json.js'
import type { HttpOperation } from './http-operation.js'

export type JsonSchema = JsonObject

/** Hints about a tool's behaviour, as in MCP. */
export interface ToolAnnotations {
  title?: string
  readOnlyHint?: boolean
  destructiveHint?: boolean
  idempotentHint?: boolean
  openWorldHint?: boolean
}

export interface Tool {
  name: string
  description: string
  inputSchema: JsonSchema
  /** The server or service that the tool belongs to. */
  source?: string
  title?: string
  outputSchema?: JsonSchema
  annotations?: ToolAnnotations
  category?: string
  tags?: string[]
  /** Jargon that people use for the tool. */
  aliases?: string[]
  /** Requests that the tool serves. */
  examples?: string[]
  /** Tools usually needed first. */
  requires?: string[]
  /** A caller must hold all of these to see the tool. */
  scopes?: string[]
  /** Whether a person must confirm each call. */
  approval?: boolean
  /** A system tool is handed over in `included`, and never searched. */
  system?: boolean
  /** Limits a system tool to requests that name one of these. */
  purposes?: string[]
  /** For a tool made from an OpenAPI operation: the request that runs it. */
  http?: HttpOperation
}

/** A tool as its author may write it: only the name is required. */
export type ToolInput = Pick<Tool, 'name'> & Partial<Tool>

/** A tool in a catalog. `name` is what a model calls; `originalName` is as published. */
export interface NamedTool extends Tool {
  originalName: string
  /** It came from a file, URL or server, not from the application's own code. */
  imported?: boolean
}

/** The few fields that access rules and filters read, kept apart from the bulky definition. */
export type ToolCard = Pick<
  NamedTool,
  'name' | 'originalName' | 'source' | 'category' | 'tags' | 'scopes' | 'system' | 'purposes'
> & { readOnly?: true }

export function isReadOnly(tool: Pick<Tool, 'annotations'>): boolean {
  return tool.annotations?.readOnlyHint === true
}

export interface ApprovalContext {
  /** The catalog that found the tool asks for approval. It can add to a tool's guard, never waive it. */
  catalogAsks?: boolean
  /** An MCP host already confirms calls that may write, so only the riskiest are confirmed again. */
  hostConfirms?: boolean
}

/** The approval policy: whether a person must confirm each call. Every front end asks this. */
export function needsApproval(
  tool: Pick<NamedTool, 'approval' | 'imported' | 'annotations' | 'http'>,
  { catalogAsks = false, hostConfirms = false }: ApprovalContext = {},
): boolean {
  if (!tool.imported) return tool.approval === true || catalogAsks
  // On an imported tool, `approval: false` can only come from the user's own files.
  if (tool.approval !== undefined) return tool.approval
  if (catalogAsks) return true
  if (isReadOnly(tool)) return false
  return !hostConfirms || mayDestroy(tool)
}

/** MCP takes a tool to be destructive unless it says not. A tool with no annotations says nothing. */
function mayDestroy({ annotations = {}, http }: Pick<Tool, 'annotations' | 'http'>): boolean {
  if (http) return http.method === 'DELETE' || annotations.destructiveHint === true
  return annotations.destructiveHint ?? Object.values(annotations).some((it) => it !== undefined)
}

export function cardOf(tool: NamedTool): ToolCard {
  const { name, originalName, source, category, tags, scopes, system, purposes } = tool
  const readOnly = isReadOnly(tool) || undefined
  return { name, originalName, source, category, tags, scopes, system, purposes, readOnly }
}
