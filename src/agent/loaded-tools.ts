import { LRUCache } from 'lru-cache'
import { textId } from '../common/hash.js'
import type { ToolSpec } from '../tool/formats.js'
import { replay, type Step } from './history.js'

/** What a conversation holds. It is plain JSON, so it can be stored. */
export interface ToolboxState {
  included: ToolSpec[]
  loaded: ToolSpec[]
  /** Hashes of the user messages that have been routed. */
  routed: string[]
  /** The tools for which the catalog asks no approval. In an outage, any other needs it. */
  unguarded: string[]
}

interface LoadedToolsOptions {
  included: ToolSpec[]
  state: ToolboxState | undefined
  maxLoaded: number
  /** The definitions that there still are for these names. */
  load(names: string[]): Promise<ToolSpec[]>
  /** The tools for a user's message, when routing up front. */
  route: ((text: string) => Promise<ToolSpec[]>) | undefined
}

const ROUTES_KEPT = 1000

/**
 * The loaded tools. Which they are follows from a conversation's messages. Each definition stays
 * as it was first seen, since a changed one would cost the provider's prompt cache.
 */
export function createLoadedTools({ included, state, maxLoaded, load, route }: LoadedToolsOptions) {
  const held = new Map<string, ToolSpec>()
  const routes = new LRUCache<string, Promise<string[]>>({ max: ROUTES_KEPT })
  const carried = state?.loaded.map(({ name }) => name) ?? []
  let latest = { names: carried, routed: state?.routed ?? [] }

  function hold(specs: readonly ToolSpec[]): ToolSpec[] {
    for (const spec of specs) if (!held.has(spec.name)) held.set(spec.name, spec)
    return specs.map(({ name }) => held.get(name)!)
  }
  hold([...(state?.included ?? []), ...(state?.loaded ?? [])])
  const given = hold(included)
  const isGiven = new Set(given.map(({ name }) => name))

  async function definitions(names: readonly string[]): Promise<ToolSpec[]> {
    const unseen = names.filter((name) => !held.has(name))
    if (unseen.length > 0) hold(await load(unseen))
    return names.map((name) => held.get(name) ?? standIn(name))
  }

  async function routed(step: Step): Promise<Step> {
    if (!route || !('user' in step)) return step
    const id = textId(step.user)
    if (state?.routed.includes(id)) return step
    const names = routes.get(id) ?? route(step.user).then((it) => hold(it).map(({ name }) => name))
    routes.set(id, names)
    return { loaded: await names }
  }

  const loadedAfter = (steps: readonly Step[]) =>
    replay(steps, maxLoaded).filter((name) => !isGiven.has(name))

  return {
    hold,
    definitions,
    has: (name: string) => held.has(name),
    /** The included tools, then those that this conversation has loaded. */
    async follow(steps: readonly Step[]): Promise<ToolSpec[]> {
      // Older messages are not searched, since their tools would be dropped again at once.
      const users = steps.filter((step) => 'user' in step).slice(-maxLoaded)
      const recent = new Set<Step>(users)
      const all = await Promise.all(steps.map((step) => (recent.has(step) ? routed(step) : step)))
      const names = loadedAfter([{ loaded: carried }, ...all])
      latest = { names, routed: route ? users.map(({ user }) => textId(user)) : [] }
      return [...given, ...(await definitions(names))]
    },
    add(specs: readonly ToolSpec[]): void {
      const loaded = specs.map(({ name }) => name)
      latest = { ...latest, names: loadedAfter([{ loaded: latest.names }, { loaded }]) }
    },
    state: (): Omit<ToolboxState, 'unguarded'> => ({
      included: given,
      loaded: latest.names.flatMap((name) => held.get(name) ?? []),
      routed: latest.routed,
    }),
  }
}

/** Keeps the place of a tool that has gone, since a provider refuses a reference to nothing. */
export function standIn(name: string): ToolSpec {
  const inputSchema = { type: 'object', properties: {} }
  return { name, description: 'This tool is no longer available.', inputSchema }
}
