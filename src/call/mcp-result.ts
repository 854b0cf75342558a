import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client'
import { ToolError, toText } from './outcome.js'

/** What a model that reads only text is told of an MCP result. */
export function fromMcp({ content, structuredContent, isError }: CallToolResult): unknown {
  const shown = content.length > 0 ? content.map(blockText).join('\n') : structuredContent
  if (isError) throw new ToolError(shown ? toText(shown) : 'The tool failed, and did not say why.')
  return shown
}

function blockText(block: ContentBlock): string {
  if (block.type === 'text') return block.text
  if (block.type === 'resource_link') return `${block.name}: ${block.uri}`
  if (block.type !== 'resource') return leftOut(block.mimeType)
  return 'text' in block.resource ? block.resource.text : leftOut(block.resource.mimeType)
}

export function leftOut(type = 'binary'): string {
  return `[The tool returned ${type} data, which cannot be shown as text.]`
}
