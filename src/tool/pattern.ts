import { qualifiedName } from './name.js'
import type { NamedTool } from './tool.js'

type Names = Pick<NamedTool, 'name' | 'originalName' | 'source'>

/**
 * Tests tools against name patterns, in which `*` stands for any text. Case is ignored, and a
 * pattern is tried on both the called name and the uncut `source__originalName`.
 */
export function matchesAny(patterns: readonly string[]): (tool: Names) => boolean {
  if (patterns.length === 0) return () => false
  const lowered = patterns.map((pattern) => pattern.toLowerCase())
  const exact = new Set(lowered.filter((pattern) => !pattern.includes('*')))
  const wild = lowered.filter((pattern) => !exact.has(pattern)).map((text) => text.split(/\*+/))
  const matches = (name: string) => exact.has(name) || wild.some((parts) => fits(parts, name))
  return (tool) => matches(tool.name.toLowerCase()) || matches(qualifiedName(tool).toLowerCase())
}

// No regular expression: one made from `*a*a*a*…` would backtrack without end.
function fits(parts: readonly string[], name: string): boolean {
  const first = parts[0]!
  const last = parts.at(-1)!
  if (!name.startsWith(first)) return false
  let position = first.length
  for (let i = 1; i < parts.length - 1; i++) {
    const found = name.indexOf(parts[i]!, position)
    if (found < 0) return false
    position = found + parts[i]!.length
  }
  return name.length - last.length >= position && name.endsWith(last)
}
