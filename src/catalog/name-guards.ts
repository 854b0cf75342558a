import { lazy } from '../common/async.js'
import { LIMITS } from '../common/limits.js'
import { someOf } from '../common/reporting.js'
import { qualifiedName, startsWithSource } from '../tool/name.js'
import { selectsAny } from '../tool/profile.js'
import type { NamedTool, Tool } from '../tool/tool.js'
import { applyOverlays } from './config/overlays.js'
import type { Config, Source } from './config/schema.js'
import type { Listing, SourceState } from './listings.js'
import { nameLiveTools } from './listings.js'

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
    const shown = someOf([...names])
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

export interface Rename {
  problem: string
  /** A listing without the tools that may be the renamed one. */
  withoutSuspects(listing: Listing): Listing
}

/**
 * Compares a listing with the one before. A protected tool that has gone, while one without that
 * protection has come, may be the same tool under a name that the config's patterns miss. The two
 * need not happen at once, so the listing that is returned remembers both kinds.
 */
export function reviewListing(
  source: Source,
  config: Config,
  before: Listing | undefined,
  after: Listing,
): { listing: Listing; rename?: Rename } {
  if (!before) return { listing: after }
  const exclusions = [...config.profiles].map(([name, { exclude = [] }]) => ({
    protection: `excluded from the profile ${name}`,
    covers: selectsAny(exclude),
  }))
  const protectionsOf = (tool: NamedTool) => [
    ...(tool.scopes ?? []).map((scope) => `under the scope ${scope}`),
    ...(tool.approval ? ['subject to approval'] : []),
    ...exclusions.filter(({ covers }) => covers(tool)).map(({ protection }) => protection),
  ]
  const judged = (tools: Tool[]) =>
    applyOverlays(nameLiveTools(source, { tools }), config).map((tool) => ({
      tool,
      protections: protectionsOf(tool),
    }))

  const [had, has] = [before, after].map(({ tools }) => new Set(tools.map(({ name }) => name)))
  const earlier = new Set(before.history?.newcomers)
  const newcomers = after.tools.filter(({ name }) => !had!.has(name) || earlier.has(name))
  const missing = new Map(
    [...(before.history?.gone ?? []), ...before.tools]
      .filter(({ name }) => !has!.has(name))
      .map(({ name, scopes, approval, category, tags, annotations }) => [
        name,
        { name, scopes, approval, category, tags, annotations },
      ]),
  )
  const lost = judged([...missing.values()] as Tool[]).filter((it) => it.protections.length > 0)
  const gone = lost.map(({ tool }) => missing.get(tool.originalName)!)
  const fresh = after.tools.filter(({ name }) => !had!.has(name)).map(({ name }) => name)
  const newest = fresh.length > 0 ? fresh : (before.history?.newest ?? [])
  const history = { newcomers: newcomers.map(({ name }) => name), newest, gone }
  const listing = newcomers.length + gone.length > 0 ? { ...after, history } : after

  const isNewest = new Set(newest)
  const wordsByName = new Map(
    [...before.tools, ...newcomers].map((it) => [it.name, lazy(() => wordsOf(it))]),
  )
  const wordsAbout = ({ originalName: name }: NamedTool) =>
    wordsByName.get(name)?.() ?? new Set<string>()
  const suspects = judged(lost.length > 0 ? newcomers : []).flatMap(({ tool, protections }) => {
    for (const { tool: old, protections: held } of lost) {
      const protection = held.find((it) => !protections.includes(it))
      // A tool that has been served for a while is taken away only if it is like the old one.
      if (
        protection &&
        (isNewest.has(tool.originalName) || areAlike(wordsAbout(old), wordsAbout(tool)))
      )
        return [{ tool, old, protection }]
    }
    return []
  })
  if (suspects.length === 0) return { listing }

  const { old, protection, tool } = suspects[0]!
  const names = new Set(suspects.map((it) => it.tool.originalName))
  const rename: Rename = {
    problem: `${old.name}, which was ${protection}, is gone, and the new ${tool.name} is not. If that is a rename, protect the new name in the config. If not, give --accept to build or pull; elsewhere, make any edit to the overlays`,
    withoutSuspects: (held) => ({
      ...held,
      tools: held.tools.filter(({ name }) => !names.has(name)),
    }),
  }
  return { listing, rename }
}

const wordsOf = ({ name, description, inputSchema }: Tool) =>
  new Set(
    `${name} ${description} ${Object.keys(inputSchema.properties ?? {})}`
      .toLowerCase()
      .match(/\p{L}{4,}/gu),
  )

/** Whether two tools share a quarter of the words of the shorter. */
function areAlike(one: ReadonlySet<string>, other: ReadonlySet<string>): boolean {
  const shared = [...one].filter((word) => other.has(word)).length
  return shared > 0 && 4 * shared >= Math.min(one.size, other.size)
}
