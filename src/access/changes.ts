import type { AccessChanges } from '../schema/replies.js'
import type { Profile } from '../tool/profile.js'
import type { ToolCard } from '../tool/tool.js'
import { cardOf, type NamedTool, needsApproval } from '../tool/tool.js'
import { compileRules, isVisible } from './rules.js'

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
  const pairs = cardPairs(before, after)
  const changed = pairs.filter(({ was, is }) => JSON.stringify(was) !== JSON.stringify(is))
  for (const profile of new Set([...before.profiles.keys(), ...after.profiles.keys()])) {
    const [old, next] = [before.profiles.get(profile), after.profiles.get(profile)]
    const [had, has] = [membershipOf(old), membershipOf(next)]
    const [gains, losses]: [string[], string[]] = [[], []]
    // Under the same rules, only a tool that has changed can come or go.
    for (const { name, was, is } of JSON.stringify(old) === JSON.stringify(next)
      ? changed
      : pairs) {
      const isIn = has(is)
      if (isIn !== had(was)) (isIn ? gains : losses).push(name)
    }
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

/** Each tool's card before and after, as a caller who holds every scope sees it. */
function cardPairs(before: CatalogVersion, after: CatalogVersion) {
  const cardsOf = ({ tools }: CatalogVersion) =>
    new Map(
      tools.filter(({ system }) => !system).map((it) => [it.name, { ...cardOf(it), scopes: [] }]),
    )
  const [old, next] = [cardsOf(before), cardsOf(after)]
  const names = [...new Set([...old.keys(), ...next.keys()])].sort()
  return names.map((name) => ({ name, was: old.get(name), is: next.get(name) }))
}

function membershipOf(profile: Profile | undefined): (card: ToolCard | undefined) => boolean {
  const judge = profile && compileRules({ scopes: [], profiles: [profile] })
  return (card) => Boolean(judge && card && isVisible(judge(card)))
}

function without(items: readonly string[], others: readonly string[]): string[] {
  const excluded = new Set(others)
  return items.filter((item) => !excluded.has(item))
}
