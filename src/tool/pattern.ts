import { lazy } from '../common/async.js'
import { qualifiedName, startsWithSource } from './name.js'
import type { NamedTool } from './tool.js'

type Names = Pick<NamedTool, 'name' | 'originalName' | 'source'>

/**
 * Tests tools against name patterns, in which `*` stands for any text. Case is ignored, and a
 * pattern is tried on both the called name and the uncut `source__originalName`.
 */
export function matchesAny(patterns: readonly string[]): (tool: Names) => boolean {
  if (patterns.length === 0) return () => false
  const lowered = patterns.map(fold)
  const exact = new Set(lowered.filter((pattern) => !pattern.includes('*')))
  const wild = lowered.filter((pattern) => !exact.has(pattern)).map((text) => text.split(/\*+/))
  const matches = (name: string) => exact.has(name) || wild.some((parts) => fits(parts, name))
  return (tool) => namesOf(tool).some(matches)
}

/** Finds the positions of the tools that a pattern matches. A plain name costs one look-up. */
export function findByPattern(tools: readonly Names[]): (pattern: string) => number[] {
  const positions = lazy(() => {
    const byName = new Map<string, number[]>()
    tools.forEach((tool, position) => {
      for (const name of namesOf(tool)) {
        if (!byName.get(name)?.push(position)) byName.set(name, [position])
      }
    })
    return byName
  })
  return (pattern) => {
    const parts = fold(pattern).split(/\*+/)
    if (parts.length === 1) return positions().get(parts[0]!) ?? []
    const found = new Set<number>()
    for (const [name, holders] of positions()) {
      if (fits(parts, name)) for (const position of holders) found.add(position)
    }
    return [...found]
  }
}

/** Whether a pattern could match a tool of this source, whatever its tools are called. */
export function mayMatchSource(pattern: string, source: string): boolean {
  const [start = '', ...rest] = fold(pattern).split('*')
  const name = fold(source)
  return startsWithSource(`${start}*`, name) || (rest.length > 0 && name.startsWith(start))
}

/** Folding costs far more than matching, and one tool may meet a thousand profiles. */
const foldedNames = new WeakMap<Names, string[]>()

function namesOf(tool: Names): string[] {
  let names = foldedNames.get(tool)
  if (!names) {
    names = [...new Set([tool.name.toLowerCase(), fold(qualifiedName(tool))])]
    foldedNames.set(tool, names)
  }
  return names
}

/** An accent may be saved in two ways, and a capital sigma has two lower cases. */
function fold(text: string): string {
  return text.normalize().toLowerCase().replaceAll('ς', 'σ')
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
