import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client'
import { toText } from '../call/to-text.js'
import { ToolError } from '../call/tool-error.js'
import { isObject } from '../common/json.js'
import type { HttpReply } from '../upstream/http-reply.js'

/** What a model that reads only text is told of a result. Middleware may have put anything in its place. */
export function forModel(result: unknown): unknown {
  if (!isObject(result)) return result
  if (Array.isArray(result.content)) return fromMcp(result as CallToolResult)
  const isReply = typeof result.ok === 'boolean' && 'status' in result && 'body' in result
  return isReply ? fromHttp(result as unknown as HttpReply) : result
}

function fromMcp({ content, structuredContent, isError }: CallToolResult): unknown {
  const shown = content.length > 0 ? content.map(textOf).join('\n') : structuredContent
  if (isError) throw new ToolError(shown ? toText(shown) : 'The tool failed, and did not say why.')
  return shown
}

function fromHttp({ ok, status, contentType, body }: HttpReply): unknown {
  if (!ok) throw new ToolError(toText({ status, body }))
  const isBytes = typeof body === 'string' && body.startsWith(`data:${contentType ?? ''}`)
  return isBytes ? leftOut(contentType) : body
}

function textOf(block: ContentBlock): string {
  if (block.type === 'text') return block.text
  if (block.type === 'resource_link') return `${block.name}: ${block.uri}`
  if (block.type !== 'resource') return leftOut(block.mimeType)
  return 'text' in block.resource ? block.resource.text : leftOut(block.resource.mimeType)
}

function leftOut(type = 'binary'): string {
  return `[The tool returned ${type} data, which cannot be shown as text.]`
}
