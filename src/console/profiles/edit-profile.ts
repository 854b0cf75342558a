import type { ListedTool } from '../../schema/replies.js'
import { qualifiedName } from '../../tool/name.js'
import { type Profile, type Selector, selectsAny } from '../../tool/profile.js'

// An edit touches only the rules that name what was ticked. The others may cover tools that this
// key cannot see, or that a later build will add.

type Tools = readonly ListedTool[]
type Test = (tool: ListedTool) => boolean
export type RuleList = 'include' | 'exclude' | 'pinned'
export type Standing = 'pinned' | 'searchable' | 'outside'

export function standingIn(profile: Profile): (tool: ListedTool) => Standing {
  const included = covers(profile.include ?? ['*'])
  const excluded = covers(profile.exclude)
  const pinned = covers(profile.pinned)
  return (tool) => {
    if (excluded(tool)) return 'outside'
    if (pinned(tool)) return 'pinned'
    return included(tool) ? 'searchable' : 'outside'
  }
}

/** Whether a rule wider than the tool's own name covers it, so that no tick can undo it. */
export function ruledBy(rules: readonly Selector[] = []): Test {
  return covers(rules.filter((rule) => typeof rule !== 'string' || rule.includes('*')))
}

/** With `group`, one rule stands for all the tools, and for those that join them later. */
export function addTools(profile: Profile, tools: Tools, group?: Selector): Profile {
  const freed = { ...profile, exclude: without(profile.exclude, tools, group) }
  if (!profile.include) return freed
  const kept = group ? without(profile.include, tools, group)! : profile.include
  const covered = covers(kept)
  const added = group ? [group] : namesOf(tools.filter((tool) => !covered(tool)))
  return { ...freed, include: [...kept, ...added] }
}

export function removeTools(profile: Profile, tools: Tools, group?: Selector): Profile {
  const include = without(profile.include, tools, group)
  const rest = { ...profile, include, pinned: without(profile.pinned, tools) }
  const standing = standingIn(rest)
  const left = tools.filter((tool) => standing(tool) !== 'outside')
  if (left.length === 0) return rest
  const exclude = group
    ? [...(without(profile.exclude, tools) ?? []), group]
    : [...(profile.exclude ?? []), ...namesOf(left)]
  return { ...rest, exclude }
}

/** Either way, the tool ends up in the profile. */
export function pinTool(profile: Profile, tool: ListedTool, pinned: boolean): Profile {
  const others = without(profile.pinned, [tool]) ?? []
  return addTools({ ...profile, pinned: pinned ? [...others, tool.name] : others }, [tool])
}

export function describeRule(rule: Selector): string {
  return typeof rule === 'string' ? rule : Object.entries(rule).flat().join(': ')
}

const namesOf = (tools: Tools) => tools.map(({ name }) => name)
const keyOf = (rule: Selector) => JSON.stringify(rule).toLowerCase()

const covers = (rules: readonly Selector[] = []): Test => selectsAny(rules)

function without<Rule extends Selector>(rules: Rule[] | undefined, tools: Tools, group?: Selector) {
  const names = tools.flatMap((tool) => [tool.name, qualifiedName(tool)])
  const dropped = new Set([...names, ...(group ? [group] : [])].map(keyOf))
  return rules?.filter((rule) => !dropped.has(keyOf(rule)))
}
