import { matchesAny } from './pattern.js'
import type { ToolCard } from './tool.js'

/** A name pattern, or one source, category or tag. */
export type Selector = string | { source: string } | { category: string } | { tag: string }

/** The tools that one kind of agent works with. */
export interface Profile {
  description?: string
  /** Default: every tool. An empty list includes none. */
  include?: Selector[]
  /** Wins over `include` and `pinned`. */
  exclude?: Selector[]
  /** Name patterns of tools that come with every search. */
  pinned?: string[]
}

export function selectsAny(selectors: readonly Selector[]): (tool: ToolCard) => boolean {
  const named = matchesAny(selectors.filter((selector) => typeof selector === 'string'))
  const labels = (facet: string) =>
    new Set(
      selectors
        .flatMap((selector) => Object.entries(typeof selector === 'string' ? {} : selector))
        .flatMap(([key, label]) => (key === facet ? [String(label).toLowerCase()] : [])),
    )
  const [sources, categories, tags] = [labels('source'), labels('category'), labels('tag')]
  const has = (wanted: Set<string>, label = '') =>
    wanted.size > 0 && wanted.has(label.toLowerCase())
  return (tool) =>
    named(tool) ||
    has(sources, tool.source) ||
    has(categories, tool.category) ||
    (tool.tags ?? []).some((tag) => has(tags, tag))
}
