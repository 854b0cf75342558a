import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client'
import { toText } from '../call/to-text.js'
import { ToolError } from '../call/tool-error.js'
import type { HttpReply } from '../upstream/http-reply.js'

/** What a model that reads only text is told of an MCP result. */
export function mcpResultForModel({ content, structuredContent, isError }: CallToolResult) {
  const shown = content.length > 0 ? content.map(textOf).join('\n') : structuredContent
  if (isError) throw new ToolError(shown ? toText(shown) : 'The tool failed, and did not say why.')
  return shown
}

export function httpReplyForModel({ ok, status, contentType, body }: HttpReply): unknown {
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
