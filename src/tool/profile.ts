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
  const facets = selectors.filter((selector) => typeof selector !== 'string')
  return (tool) =>
    named(tool) ||
    facets.some((facet) => {
      if ('source' in facet) return sameLabel(tool.source, facet.source)
      if ('category' in facet) return sameLabel(tool.category, facet.category)
      return tool.tags?.some((tag) => sameLabel(tag, facet.tag))
    })
}

function sameLabel(label: string | undefined, wanted: string): boolean {
  return label?.toLowerCase() === wanted.toLowerCase()
}
