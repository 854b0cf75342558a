import { LRUCache } from 'lru-cache'
import { type AccessHooks, type Caller, narrowed } from '../access/caller.js'
import { compileRules, type Rules, type Verdict } from '../access/rules.js'
import { lazy } from '../common/once.js'
import { toolsCalled } from '../ranking/names.js'
import { isListed } from '../ranking/postings.js'
import { allTools, type Snapshot } from '../snapshot/open.js'
import { noSuchProfile, type Profiles } from '../state/profiles.js'
import type { Profile } from '../tool/profile.js'
import type { NamedTool } from '../tool/tool.js'
import { askOfEach, provide } from './hooks.js'
import type { AccessRequest } from './request.js'

/** What one request may see. Every route answers from this and nothing else. Numbers rise. */
export interface View {
  /** All but the system tools. */
  searchable: Uint32Array
  /** Those of them that come with every search. */
  pinned: Uint32Array
  system: Uint32Array
  /** From the application's providers. */
  provided: NamedTool[]
  /** What decided the lists, apart from the hook. Absent if the caller's profile is gone. */
  rules?: Rules
}

type Sorted = Omit<View, 'provided' | 'rules'>

/** Bounds the sorted lists kept for one snapshot: so many, and so many tool numbers in all. */
const SORTINGS_KEPT = { max: 256, maxSize: 4_000_000 }

const memos = new WeakMap<
  Snapshot,
  { sortings: LRUCache<string, Sorted>; tools: () => NamedTool[] }
>()

export interface ViewOptions extends AccessHooks {
  /** The profiles that admins have made. The config's are in the snapshot, and win. */
  storedProfiles?: () => Promise<Profiles>
}

export async function viewOf(
  snapshot: Snapshot,
  requester: Caller,
  request: AccessRequest,
  hooks: ViewOptions,
): Promise<View> {
  const caller = narrowed(requester, request.scopes)
  const attributes = request.attributes ?? {}
  const rules = await rulesOf(snapshot, caller, request, hooks)
  if (!rules) return { ...sort(0, () => 'profile'), provided: [] }

  const { searchable, pinned, system } = sortTools(snapshot, rules)
  const provided = await provide(hooks, caller, attributes, rules)
  const { canAccess } = hooks
  if (!canAccess) return { searchable, pinned, system, provided, rules }

  const tools = memoOf(snapshot).tools()
  const ask = (some: NamedTool[]) => askOfEach(some, (tool) => canAccess(tool, caller, attributes))
  const allowed = async (list: Uint32Array) => {
    const answers = await ask(Array.from(list, (number) => tools[number]!))
    return list.filter((_, i) => answers[i])
  }
  const visible = await allowed(searchable)
  const providedAnswers = await ask(provided)
  return {
    searchable: visible,
    pinned: pinned.filter((tool) => isListed(visible, tool)),
    system: await allowed(system),
    provided: provided.filter((_, i) => providedAnswers[i]),
    rules,
  }
}

/** The visible tool that a model calls by this name, or else the only one published under it. */
export function findByName(snapshot: Snapshot, view: View, name: string): number | undefined {
  const lists = [view.searchable, view.system]
  const called = [...toolsCalled(snapshot.names, name)].filter((tool) =>
    lists.some((list) => isListed(list, tool)),
  )
  if (called.length === 1) return called[0]
  return called.find((tool) => snapshot.cards()[tool]!.name === name)
}

/** Undefined when the caller's own profile no longer exists: then it sees nothing. */
async function rulesOf(
  snapshot: Snapshot,
  caller: Caller,
  { profile, purposes, filter }: AccessRequest,
  { storedProfiles }: ViewOptions,
): Promise<Rules | undefined> {
  const profiles: Profile[] = []
  for (const name of new Set([caller.profile, profile])) {
    if (name === undefined) continue
    const found = snapshot.profiles.get(name) ?? (await storedProfiles?.())?.get(name)
    if (found) profiles.push(found)
    else if (name === caller.profile) return undefined
    else throw noSuchProfile(name)
  }
  return { scopes: caller.scopes, profiles, purposes, filter }
}

function sortTools(snapshot: Snapshot, rules: Rules): Sorted {
  const seesAll = !snapshot.restricted && rules.profiles.length === 0 && !rules.filter
  const key = seesAll ? '' : JSON.stringify(rules)
  const { sortings } = memoOf(snapshot)
  let sorted = sortings.get(key)
  if (!sorted) {
    const judge = compileRules(rules)
    sorted = sort(
      snapshot.toolCount,
      seesAll ? () => 'searchable' : (tool) => judge(snapshot.cards()[tool]!),
    )
    sortings.set(key, sorted, { size: 1 + key.length + snapshot.toolCount })
  }
  return sorted
}

function sort(toolCount: number, verdictOn: (tool: number) => Verdict): Sorted {
  const [searchable, pinned, system]: [number[], number[], number[]] = [[], [], []]
  for (let tool = 0; tool < toolCount; tool++) {
    const verdict = verdictOn(tool)
    if (verdict === 'searchable' || verdict === 'pinned') searchable.push(tool)
    if (verdict === 'pinned') pinned.push(tool)
    if (verdict === 'system') system.push(tool)
  }
  return {
    searchable: new Uint32Array(searchable),
    pinned: new Uint32Array(pinned),
    system: new Uint32Array(system),
  }
}

function memoOf(snapshot: Snapshot) {
  let memo = memos.get(snapshot)
  if (!memo) {
    memo = {
      sortings: new LRUCache<string, Sorted>(SORTINGS_KEPT),
      tools: lazy(() => allTools(snapshot)),
    }
    memos.set(snapshot, memo)
  }
  return memo
}
