import { textId } from '../common/hash.js'
import type { NamedTool, Tool } from './tool.js'

/** What every model provider accepts as a tool's name. */
export const SAFE_NAME = /^[A-Za-z][A-Za-z0-9_-]{0,63}$/

const HASH_LENGTH = 10
const READABLE_LENGTH = 64 - HASH_LENGTH - 1
/** A long source gives way to the tool's own name, down to this many characters. */
const SHORTEST_SOURCE = 12

/**
 * Gives a tool the name that a model calls. The name depends on this tool alone.
 *
 * @example nameTool({ source: 'billing', name: 'refund', ... }).name // 'billing__refund'
 */
export function nameTool(tool: Tool, { prefix = true } = {}): NamedTool {
  const source = prefix && !startsWithSource(tool.name, tool.source) ? tool.source : undefined
  const wanted = source ? `${source}__${tool.name}` : tool.name
  const name = SAFE_NAME.test(wanted)
    ? wanted
    : `${readableStem(source, tool.name)}_${textId(wanted).slice(0, HASH_LENGTH)}`
  return { ...tool, name, originalName: tool.name }
}

/** The uncut `source__originalName`. */
export function qualifiedName(tool: Pick<NamedTool, 'source' | 'originalName'>): string {
  return tool.source ? `${tool.source}__${tool.originalName}` : tool.originalName
}

/** Whether `name` is the source, a separator, and more. */
export function startsWithSource(name: string, source: string | undefined): boolean {
  if (!source || name.slice(0, source.length).toLowerCase() !== source.toLowerCase()) return false
  return /^[_\-./: ]./.test(name.slice(source.length))
}

function readableStem(source: string | undefined, name: string): string {
  const ownPart = toAscii(name)
  const sourceLength = Math.max(SHORTEST_SOURCE, READABLE_LENGTH - ownPart.length - 2)
  const stem = [toAscii(source ?? '').slice(0, sourceLength), ownPart].filter(Boolean).join('__')
  const lettered = /^[A-Za-z]/.test(stem) ? stem : `tool_${stem}`
  return lettered.slice(0, READABLE_LENGTH).replace(/_+$/, '')
}

function toAscii(text: string): string {
  const unaccented = text.normalize('NFKD').replace(/\p{M}/gu, '')
  return (unaccented.match(/[A-Za-z0-9-]+/g) ?? []).join('_')
}
