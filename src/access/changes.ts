import type { AccessChanges } from '../schema/replies.js'
import type { Profile } from '../tool/profile.js'
import { cardOf, type NamedTool, needsApproval } from '../tool/tool.js'
import { compileRules } from './rules.js'

/** One version of a catalog, with every profile that applies to it. */
export interface CatalogVersion {
  tools: readonly NamedTool[]
  profiles: ReadonlyMap<string, Profile>
}

export function accessChanges(before: CatalogVersion, after: CatalogVersion): AccessChanges {
  const earlier = new Map(before.tools.map((tool) => [tool.name, tool]))
  const changes: AccessChanges = { widened: [], narrowed: [], profiles: [] }
  const staying = new Set(after.tools.map(({ name }) => name))
  const lostScopes = new Map(
    before.tools
      .filter((tool) => tool.scopes?.length && !staying.has(tool.name))
      .map((tool) => [tool.source, tool]),
  )
  for (const tool of after.tools) {
    const old = earlier.get(tool.name)
    if (!old) {
      const gone = lostScopes.get(tool.source)
      if (gone && without(gone.scopes!, tool.scopes ?? []).length > 0) {
        changes.widened.push({
          tool: tool.name,
          change: `appears without the scopes of ${gone.name}, which goes`,
        })
      }
      continue
    }
    const [had, has] = [guardsOf(old), guardsOf(tool)]
    for (const guard of without(had, has))
      changes.widened.push({ tool: tool.name, change: `no longer needs ${guard}` })
    for (const guard of without(has, had))
      changes.narrowed.push({ tool: tool.name, change: `now needs ${guard}` })
    if (!old.system === !tool.system) continue
    changes.widened.push({
      tool: tool.name,
      change: tool.system ? 'now comes to every profile as a system tool' : 'can now be searched',
    })
  }
  for (const profile of new Set([...before.profiles.keys(), ...after.profiles.keys()])) {
    const [had, has] = [membersOf(before, profile), membersOf(after, profile)]
    const [gains, losses] = [without(has, had), without(had, has)]
    if (gains.length + losses.length > 0) changes.profiles.push({ profile, gains, losses })
  }
  return changes
}

export function widensAccess({ widened, profiles }: AccessChanges): boolean {
  return widened.length > 0 || profiles.some(({ gains }) => gains.length > 0)
}

function guardsOf(tool: NamedTool): string[] {
  return [
    ...(tool.scopes ?? []).map((scope) => `the scope "${scope}"`),
    ...(needsApproval(tool) ? ['approval'] : []),
    ...(tool.purposes?.length ? [`one of the purposes ${tool.purposes.join(', ')}`] : []),
  ]
}

/** The tools in a profile, for a caller who holds every scope. */
function membersOf({ tools, profiles }: CatalogVersion, name: string): string[] {
  const profile = profiles.get(name)
  if (!profile) return []
  const judge = compileRules({ scopes: [], profiles: [profile] })
  return tools
    .filter((tool) => !tool.system && judge({ ...cardOf(tool), scopes: [] }) !== 'profile')
    .map((tool) => tool.name)
}

function without(items: readonly string[], others: readonly string[]): string[] {
  const excluded = new Set(others)
  return items.filter((item) => !excluded.has(item))
}
