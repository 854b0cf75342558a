import { LRUCache } from 'lru-cache'
import type { Attributes } from '../access/caller.js'
import { type AccessHooks, type Caller, narrowed } from '../access/caller.js'
import { compileRules, type Rules, type Verdict } from '../access/rules.js'
import type { RunnableTool } from '../call/runnable.js'
import { lazy } from '../common/async.js'
import type { Degraded } from '../common/errors.js'
import { toolsCalled } from '../ranking/names.js'
import { isListed } from '../ranking/postings.js'
import type { SourceHealth } from '../schema/replies.js'
import type { AccessRequest } from '../schema/requests.js'
import { allTools, type Snapshot } from '../snapshot/open.js'
import { noSuchProfile, type Profiles } from '../state/profiles.js'
import { nameTool } from '../tool/name.js'
import type { Profile } from '../tool/profile.js'
import type { NamedTool } from '../tool/tool.js'

/** What one request may see. Every route answers from this alone. Each list is sorted. */
export interface View {
  /** Every visible tool that is not a system tool. */
  searchable: Uint32Array
  /** The searchable tools that come with every search. */
  pinned: Uint32Array
  system: Uint32Array
  /** The tools that the application's providers added. */
  provided: NamedTool[]
  /** What decided the lists, apart from the hook. Absent if the caller's profile is gone. */
  rules?: Rules
  /** The hook threw for some tool, which is hidden for that reason alone. */
  hasFailedCheck?: boolean
}

type ToolLists = Pick<View, 'searchable' | 'pinned' | 'system'>

/** Bounds the lists that are cached for one snapshot, by their count and by their total length. */
const LISTS_KEPT = { max: 256, maxSize: 4_000_000 }

const memos = new WeakMap<
  Snapshot,
  { byRules: LRUCache<string, ToolLists>; tools: () => NamedTool[] }
>()

export interface ViewOptions extends AccessHooks {
  /** The profiles that admins have made. The config's are in the snapshot, and win. */
  storedProfiles?: () => Promise<Profiles>
  /** Hears of the first throw from `canAccess` in each request. Default: `console.error`. */
  onError?: (error: unknown) => void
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
  if (!rules) return { ...groupByVerdict(0, () => 'profile'), provided: [] }

  const { searchable, pinned, system } = listsFor(snapshot, rules)
  const provided = await provide(hooks, caller, attributes, rules)
  const { canAccess, onError = console.error } = hooks
  if (!canAccess) return { searchable, pinned, system, provided, rules }

  const tools = memoOf(snapshot).tools()
  let hasFailedCheck = false
  function deny(error: unknown): false {
    if (!hasFailedCheck) onError(error)
    hasFailedCheck = true
    return false
  }
  const ask = (some: NamedTool[]) =>
    askOfEach(some, (tool) => canAccess(tool, caller, attributes), deny)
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
    hasFailedCheck,
  }
}

/** The visible tool that a model calls by this name, or else the only one published under it. */
export function findByName(snapshot: Snapshot, view: View, name: string): number | undefined {
  const called = visibleToolsCalled(snapshot, view, name)
  if (called.length === 1) return called[0]
  return called.find((tool) => snapshot.cards()[tool]!.name === name)
}

function visibleToolsCalled(snapshot: Snapshot, view: View, name: string): number[] {
  const lists = [view.searchable, view.system]
  return [...toolsCalled(snapshot.names, name)].filter((tool) =>
    lists.some((list) => isListed(list, tool)),
  )
}

const MOST_CANDIDATES = 20

/** For a name that `findByName` did not find: the full names of the tools that it may mean. */
export function candidatesFor(snapshot: Snapshot, view: View, name: string): string[] {
  return visibleToolsCalled(snapshot, view, name)
    .slice(0, MOST_CANDIDATES)
    .map((tool) => snapshot.cards()[tool]!.name)
}

const sourceSizes = new WeakMap<Snapshot, Map<string | undefined, number>>()

/** A server's instructions may name any of its tools, so they are only for a caller who sees them all. */
export async function instructionsOf(
  snapshot: Snapshot,
  source: string | undefined,
  caller: Caller,
  request: AccessRequest,
  hooks: ViewOptions,
): Promise<{ source: string; text: string } | undefined> {
  const text = snapshot.instructions?.find(([name]) => name === source)?.[1]
  if (!source || !text) return undefined
  const cards = snapshot.cards()
  if (!sourceSizes.has(snapshot)) {
    const sizes = new Map<string | undefined, number>()
    for (const card of cards) sizes.set(card.source, (sizes.get(card.source) ?? 0) + 1)
    sourceSizes.set(snapshot, sizes)
  }
  const whole = { ...request, filter: { sources: [source] } }
  const { searchable, system } = await viewOf(snapshot, caller, whole, { ...hooks, providers: [] })
  const seen = [...searchable, ...system].filter((tool) => cards[tool]!.source === source)
  return seen.length === sourceSizes.get(snapshot)!.get(source) ? { source, text } : undefined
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

function listsFor(snapshot: Snapshot, rules: Rules): ToolLists {
  const seesAll = !snapshot.restricted && rules.profiles.length === 0 && !rules.filter
  const key = seesAll ? '' : JSON.stringify(rules)
  const { byRules } = memoOf(snapshot)
  let lists = byRules.get(key)
  if (!lists) {
    const judge = compileRules(rules)
    lists = groupByVerdict(
      snapshot.toolCount,
      seesAll ? () => 'searchable' : (tool) => judge(snapshot.cards()[tool]!),
    )
    byRules.set(key, lists, { size: 1 + key.length + snapshot.toolCount })
  }
  return lists
}

function groupByVerdict(toolCount: number, verdictOn: (tool: number) => Verdict): ToolLists {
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
      byRules: new LRUCache<string, ToolLists>(LISTS_KEPT),
      tools: lazy(() => allTools(snapshot)),
    }
    memos.set(snapshot, memo)
  }
  return memo
}

/** Provided tools are handed over as system tools are, so scopes and purposes bind them. */
export async function provide(
  { providers = [] }: AccessHooks,
  caller: Caller,
  attributes: Attributes,
  rules: Rules,
): Promise<NamedTool[]> {
  if (providers.length === 0) return []
  const judge = compileRules(rules)
  const given = await Promise.all(providers.map((provider) => provider(caller, attributes)))
  const named = given
    .flat()
    .map((tool) => nameTool({ description: '', inputSchema: { type: 'object' }, ...tool }))
    .filter((tool) => judge({ ...tool, system: true }) === 'system')
  return [...new Map(named.map((tool) => [tool.name, tool])).values()]
}

/** A hook's answer on each tool, where anything but `true` is a no. It stays synchronous if the hook is. */
function askOfEach(
  tools: readonly NamedTool[],
  hook: (tool: NamedTool) => boolean | PromiseLike<boolean>,
  onThrow: (error: unknown) => false,
): boolean[] | Promise<boolean[]> {
  const answers = tools.map((tool) => {
    try {
      const answer = hook(tool)
      if (typeof answer === 'boolean') return answer
      return Promise.resolve(answer).then((later) => later === true, onThrow)
    } catch (error) {
      return onThrow(error)
    }
  })
  return answers.every((answer) => typeof answer === 'boolean') ? answers : Promise.all(answers)
}

/** What one request is answered from. A request takes it once, so no answer mixes two snapshots. */
export interface Served {
  snapshot: Snapshot
  degraded: readonly Degraded[]
  /** The live sources that could not be read. */
  down?: readonly Pick<SourceHealth, 'name' | 'problem' | 'scopes'>[]
  /** One of its tools as its source has it now, with the means to run it. Only a catalog in this process has it. */
  runnable?(tool: NamedTool, caller: Caller): Promise<RunnableTool | undefined>
}
