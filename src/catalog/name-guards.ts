import { LIMITS } from '../common/limits.js'
import { qualifiedName, startsWithSource } from '../tool/name.js'
import { selectsAny } from '../tool/profile.js'
import type { NamedTool } from '../tool/tool.js'
import { applyOverlays } from './config/overlays.js'
import type { Config, Source } from './config/schema.js'
import type { Listing, SourceState } from './listings.js'
import { nameLiveTools } from './listings.js'

const NAMES_SHOWN = 5

/**
 * Leaves out each live tool whose name belongs elsewhere, so that a source can neither fail the
 * build nor pass for another. A name goes to the user's own tool, then to the source that had it
 * last time, then to the source that it spells out most fully. `other__…` is always `other`'s.
 */
export function claimNames(
  offered: readonly SourceState[],
  own: readonly NamedTool[],
  config: Config,
): { states: SourceState[]; warnings: string[] } {
  const sources = [
    ...config.sources.map(({ name }) => name),
    ...own.flatMap((it) => it.source ?? []),
  ]
  const namespaces = new Set(sources.map((name) => name.toLowerCase()))
  const claims = offered.flatMap((state) => {
    const had = new Set(state.previous?.tools.map(({ name }) => name))
    return nameLiveTools(state.source, state.listing).map((tool) => ({
      tool,
      state,
      incumbent: Number(had.has(tool.originalName)),
      spelt: startsWithSource(tool.name, tool.source) ? tool.source!.length : 0,
    }))
  })
  claims.sort((a, b) => b.incumbent - a.incumbent || b.spelt - a.spelt)

  // Patterns ignore case, so a name in another case would pass for the same tool.
  const holders = new Map<string, SourceState | 'user'>(
    own.map(({ name }) => [name.toLowerCase(), 'user']),
  )
  const refused = new Map(offered.map((state) => [state, new Set<string>()]))
  let count = own.length
  for (const { tool, state } of claims) {
    const key = tool.name.toLowerCase()
    const isFree = (holders.get(key) ?? state) === state && !usesOtherSourcePrefix(tool, namespaces)
    if (isFree && count++ < LIMITS.tools) holders.set(key, state)
    else refused.get(state)!.add(tool.originalName)
  }

  const warnings: string[] = []
  const states = offered.map((state) => {
    const names = refused.get(state)!
    if (!state.listing || names.size === 0) return state
    const why = count > LIMITS.tools ? 'the catalog is full' : 'the name belongs to another source'
    const shown = [...names].slice(0, NAMES_SHOWN).join(', ')
    warnings.push(
      `Left out ${names.size} of the tools of "${state.source.name}", as ${why}: ${shown}.`,
    )
    const tools = state.listing.tools.filter(({ name }) => !names.has(name))
    return { ...state, listing: { ...state.listing, tools } }
  })
  return { states, warnings }
}

/** Whether a name starts with `other__`, for a source that is not just the start of its own. */
function usesOtherSourcePrefix(tool: NamedTool, namespaces: ReadonlySet<string>): boolean {
  const own = tool.source?.toLowerCase()
  return [tool.name, qualifiedName(tool)].some((name) =>
    [...name.matchAll(/(?=__)/g)].some(({ index }) => {
      const start = name.slice(0, index).toLowerCase()
      return namespaces.has(start) && !`${own}__`.startsWith(`${start}__`)
    }),
  )
}

/**
 * Says so if a protected tool has gone while a tool without that protection has come. It may be the
 * same tool under a name that the config's patterns miss.
 */
export function findRename(
  source: Source,
  config: Config,
  before: Listing,
  after: Listing,
): string | undefined {
  const onlyIn = (one: Listing, other: Listing) => {
    const names = new Set(other.tools.map(({ name }) => name))
    const tools = one.tools.filter(({ name }) => !names.has(name))
    return applyOverlays(nameLiveTools(source, { tools }), config)
  }
  const exclusions = [...config.profiles].map(([name, { exclude = [] }]) => ({
    protection: `excluded from the profile ${name}`,
    covers: selectsAny(exclude),
  }))
  const protectionsOf = (tool: NamedTool) => [
    ...(tool.scopes ?? []).map((scope) => `under the scope ${scope}`),
    ...(tool.approval ? ['subject to approval'] : []),
    ...exclusions.filter(({ covers }) => covers(tool)).map(({ protection }) => protection),
  ]

  const lost = new Map(
    onlyIn(before, after).flatMap((tool) => protectionsOf(tool).map((it) => [it, tool] as const)),
  )
  for (const added of onlyIn(after, before)) {
    const held = new Set(protectionsOf(added))
    for (const [protection, gone] of lost) {
      if (held.has(protection)) continue
      return `${gone.name}, which was ${protection}, is gone, and the new ${added.name} is not. If that is a rename, protect the new name in the config. If not, give --accept to build or pull; elsewhere, make any edit to the overlays`
    }
  }
  return undefined
}
