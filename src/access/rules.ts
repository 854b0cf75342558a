import { matchesAny } from '../tool/pattern.js'
import { type Profile, selectsAny } from '../tool/profile.js'
import type { ToolCard } from '../tool/tool.js'

/** Narrows a search. Each list that is not empty must match. */
export interface Filter {
  sources?: string[]
  categories?: string[]
  tags?: string[]
  /** Name patterns. */
  names?: string[]
  /** `true` keeps read-only tools alone. */
  readOnly?: boolean
}

/** All that decides what one request sees, apart from the application's hook. */
export interface Rules {
  scopes: readonly string[]
  /** A tool must be within all of them: the caller's, and the one that the request names. */
  profiles: readonly Profile[]
  purposes?: readonly string[]
  filter?: Filter
}

/** How a tool reaches the caller, or the rule that keeps it away. */
export type Verdict =
  'searchable' | 'pinned' | 'system' | 'scopes' | 'profile' | 'purposes' | 'filter'

export const isVisible = (verdict: Verdict) => ['searchable', 'pinned', 'system'].includes(verdict)

/** The one place where scopes, profiles, purposes and filters are judged. */
export function compileRules({
  scopes,
  profiles,
  purposes = [],
  filter = {},
}: Rules): (tool: ToolCard) => Verdict {
  const held = new Set(scopes)
  const asked = new Set(purposes)
  const withinProfiles = profiles.map(withinProfile)
  const isPinned = matchesAny(profiles.flatMap(({ pinned = [] }) => pinned))
  const passesFilter = compileFilter(filter)

  return (tool) => {
    if (tool.scopes?.some((scope) => !held.has(scope))) return 'scopes'
    if (tool.system) {
      return !tool.purposes?.length || tool.purposes.some((purpose) => asked.has(purpose))
        ? 'system'
        : 'purposes'
    }
    if (!withinProfiles.every((within) => within(tool))) return 'profile'
    if (isPinned(tool)) return 'pinned'
    return passesFilter(tool) ? 'searchable' : 'filter'
  }
}

function withinProfile({
  include = ['*'],
  exclude = [],
  pinned = [],
}: Profile): (tool: ToolCard) => boolean {
  const included = selectsAny([...include, ...pinned])
  const excluded = selectsAny(exclude)
  return (tool) => included(tool) && !excluded(tool)
}

function compileFilter({ sources = [], categories = [], tags = [], names = [], readOnly }: Filter) {
  const tests = [
    sources.map((source) => ({ source })),
    categories.map((category) => ({ category })),
    tags.map((tag) => ({ tag })),
    names,
  ]
    .filter((selectors) => selectors.length > 0)
    .map(selectsAny)
  return (tool: ToolCard) =>
    (!readOnly || tool.readOnly === true) && tests.every((test) => test(tool))
}
