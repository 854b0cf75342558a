import type { CallToolResult } from '@modelcontextprotocol/client'
import type { ToolContext } from '../call/runnable.js'
import { ToolError } from '../call/tool-error.js'
import type { Source } from '../catalog/config/config.js'
import {
  mcpAddressOf,
  type ResolvedSource,
  resolveSource,
} from '../catalog/config/resolve-source.js'
import { CATALOG_NAME } from '../catalog/files.js'
import type { Variables } from '../catalog/options.js'
import { ToolsiftError } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import type { NamedTool } from '../tool/tool.js'
import { callHttpOperation, type HttpReply } from '../upstream/http-call.js'
import type { Connections } from './upstream-connections.js'

export interface Imported {
  tool: NamedTool
  source: Source
  /** The server that the source's OpenAPI document names. */
  documentUrl?: string
}

export interface RunOptions {
  connections: Connections
  variables?: Variables
  timeoutMs: number
}

/** A file may describe tools with no server behind them. */
export function canRun({ tool, source, documentUrl }: Imported): boolean {
  const { command, url, type, baseUrl } = source
  if (tool.http) return (baseUrl ?? documentUrl ?? url) !== undefined
  if (url === undefined) return command !== undefined
  return type ? type !== 'file' : !CATALOG_NAME.test(url.replace(/[?#].*/, ''))
}

/** Calls the tool's source. The result is the source's own, whole. */
export function runImported(
  imported: Imported,
  args: unknown,
  context: ToolContext,
  options: RunOptions,
): Promise<HttpReply | CallToolResult> {
  return blamingSource(imported.source, send(imported, args as JsonObject, context, options))
}

/** A source's faults hold no secret, so the model may read them. */
export function blamingSource<T>({ name }: Source, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    if (!(error instanceof ToolsiftError)) throw error
    const isSourcesFault = error.code === 'upstream_failed'
    throw new ToolError(`${isSourcesFault ? `The source "${name}" failed: ` : ''}${error.message}`)
  })
}

async function send(
  { tool, source, documentUrl }: Imported,
  args: JsonObject,
  { caller, signal }: ToolContext,
  { connections, variables, timeoutMs }: RunOptions,
): Promise<HttpReply | CallToolResult> {
  const resolved = await resolveSource(source, { variables, caller })
  if (tool.http) {
    const baseUrl = baseUrlOf(resolved, documentUrl)
    return callHttpOperation(tool.http, args, { baseUrl, headers: resolved.headers, signal })
  }
  return connections.use(source.name, mcpAddressOf(resolved)!, (connection) =>
    connection.callTool(tool.originalName, args, { signal, timeoutMs }),
  )
}

/** A fetched document is a third party's, and must not choose where the source's headers go. */
function baseUrlOf({ baseUrl, url }: ResolvedSource, documentUrl: string | undefined): string {
  if (baseUrl) return baseUrl
  if (documentUrl && (!url || new URL(url).origin === new URL(documentUrl).origin)) {
    return documentUrl
  }
  const message =
    'it needs a baseUrl in the config, since its document names no server at its own origin.'
  throw new ToolsiftError('upstream_failed', message)
}
