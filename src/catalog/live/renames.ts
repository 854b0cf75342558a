import { selectsAny } from '../../tool/profile.js'
import type { NamedTool } from '../../tool/tool.js'
import type { Config, Source } from '../config/config.js'
import { applyOverlays } from '../config/overlays.js'
import { type Listing, nameLiveTools } from './listing.js'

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
