import type { ApprovalOptions, ApprovalRequest } from '../call/approval.js'
import type { CallPathOptions, ToolCall } from '../call/call-path.js'
import { createCallPath } from '../call/call-path.js'
import type { FailureCode, Finished, Pending } from '../call/outcome.js'
import { toText } from '../call/outcome.js'
import { type Found, instructionsFor, SEARCH_TOOL } from '../call/search-tool.js'
import { lazyAsync } from '../common/async.js'
import { ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { ToolSpec } from '../tool/formats.js'
import { SAFE_NAME } from '../tool/name.js'
import { createFinder } from './finder.js'
import { type Step, writeFound } from './history.js'
import { createLoadedTools, type ToolboxState } from './loaded-tools.js'
import type { ResolverOptions } from './resolver.js'
import { createResolver, specOf } from './resolver.js'

export interface ToolboxOptions<Services>
  extends ResolverOptions<NoInfer<Services>>,
    Pick<CallPathOptions<NoInfer<Services>, string>, 'middleware' | 'timeoutMs'> {
  /** What tools get as `services`. Default: an empty object. */
  services?: Services
  /** `up-front` also loads tools for the user's message before the model is called. Default: `on-demand`. */
  find?: 'on-demand' | 'up-front'

  /** Past this many, the loaded tool that has gone longest unused gives way. Default: 64. */
  maxLoaded?: number
  /** A longer result is cut, with a notice. Default: 50,000. */
  maxResultCharacters?: number
  /** Tells the search which query led to a tool's use, which sends it the query. Default: false. */
  feedback?: boolean
  /** Hears of each error that the model is not shown. Default: `console.error`. */
  onError?: (error: unknown, call?: ToolCall) => void
}

/** A wrong option would otherwise show up later, as a search that seems to be down. */
function checkOptions<Services>(options: ToolboxOptions<Services>): void {
  const { tools, upstream, search, profile, caller, find, limit = 1, maxLoaded = 1 } = options
  const must = (holds: unknown, message: string) => {
    if (!holds) throw new ToolsiftError('invalid_request', message)
  }
  must(tools || upstream, 'A toolbox needs tools or upstream, or it can run nothing.')
  must(
    search || !(upstream || profile || caller?.profile),
    'A toolbox with upstream or a profile needs a search.',
  )
  must(!(search instanceof Promise), 'search is a promise. Await it first.')
  must([undefined, 'on-demand', 'up-front'].includes(find), 'find must be on-demand or up-front.')
  must(maxLoaded >= 1, 'maxLoaded must be 1 or more.')
  must(
    Number.isInteger(limit) && limit >= 1 && limit <= LIMITS.results,
    `limit must be a whole number from 1 to ${LIMITS.results}.`,
  )
}

export interface RunOptions extends ApprovalOptions {
  signal?: AbortSignal
  /** The user's last message, to blend into searches. Adapters read it from the messages. */
  context?: string
}

/** What to tell the model of one call. */
export interface ToolAnswer {
  call: ToolCall
  text: string
  failure?: FailureCode
  /** For a search that ran. */
  found?: Found
}

/** Most programs use `instructions`, `state` and an adapter. The rest is for writing an adapter. */
export interface Toolbox {
  /** For the system prompt: when to search, and for what. Empty when there is no search. */
  readonly instructions: string
  /** What the latest conversation holds, to carry past trimmed history or a changed catalog. */
  state(): ToolboxState
  /** `search_tools`, the included tools, and then those that a conversation has loaded. */
  tools(history?: readonly Step[]): Promise<ToolSpec[]>
  /** Definitions by name, as first seen. A tool that has gone has a stand-in. */
  definitions(names: readonly string[]): Promise<ToolSpec[]>
  /** Every tool that a search could load, read once. */
  manifest(): Promise<ToolSpec[]>
  /** Answers a model's calls. If any is pending, none runs, so that resuming repeats nothing. */
  run(
    calls: readonly ToolCall[],
    options?: RunOptions,
  ): Promise<{ answers: ToolAnswer[]; pending: ApprovalRequest[] }>
  /** Checks one call as far as its approval. Nothing runs before `finish`. */
  admit(call: ToolCall, options?: RunOptions): Promise<Admitted>
}

const HOW_TO_USE = 'What it finds is loaded for you to call, and stays loaded.'

export type Admitted = Pending | { status: 'ready'; finish(): Promise<ToolAnswer> }

/**
 * The tools of one caller's agent: it finds them, remembers what is loaded, and runs the calls.
 * The model loop stays with the provider's SDK.
 *
 * @example
 * const search = await createToolSearch({ tools })
 * const toolbox = await createToolbox({ tools, search, services })
 */
export async function createToolbox<Services = object>(
  options: ToolboxOptions<Services>,
): Promise<Toolbox> {
  checkOptions(options)
  const { search, caller, attributes, state, maxLoaded = 64, maxResultCharacters } = options
  const { onError = logError } = options
  const resolver = await createResolver(options, onError)
  const { included, searches, topics, hasMoreTopics } = resolver

  const finder = createFinder({
    find: resolver.find,
    feedback: options.feedback ? resolver.feedback : undefined,
    onError,
  })
  const loadedTools = createLoadedTools({
    included,
    state,
    maxLoaded,
    load: async (names) => (await resolver.resolve(names, () => true)).map(specOf),
    route: searches && options.find === 'up-front' ? finder.route : undefined,
  })
  const path = createCallPath<Services, string>({
    middleware: options.middleware,
    timeoutMs: options.timeoutMs,
    services: options.services ?? ({} as Services),
    find: async (name) =>
      SAFE_NAME.test(name) ? (await resolver.resolve([name], loadedTools.has))[0] : undefined,
    serialise: (result, tool) =>
      toText(tool.forModel ? tool.forModel(result) : result, maxResultCharacters),
    onError,
  })

  function answer(call: ToolCall, finished: Finished<string | Found>): ToolAnswer {
    if (finished.status === 'failed')
      return { call, text: finished.message, failure: finished.code }
    const { output } = finished
    if (typeof output === 'string') {
      finder.used(call.name)
      return { call, text: output }
    }
    const found = { ...output, tools: loadedTools.hold(output.tools) }
    loadedTools.add(found.tools)
    return { call, text: writeFound(found), found }
  }

  async function admit(call: ToolCall, asked: RunOptions = {}): Promise<Admitted> {
    const way = search && call.name === SEARCH_TOOL.name ? finder.pathFor(asked.context) : path
    const admitted = await way.admit(call, { ...asked, caller, attributes })
    if (admitted.status === 'pending') return admitted
    return { status: 'ready', finish: async () => answer(call, await admitted.finish()) }
  }

  return {
    instructions: searches ? instructionsFor(HOW_TO_USE, topics, hasMoreTopics) : '',
    state() {
      const held = loadedTools.state()
      const names = [...held.included, ...held.loaded].map(({ name }) => name)
      return { ...held, unguarded: names.filter(resolver.isUnguarded) }
    },
    definitions: loadedTools.definitions,
    tools: async (history = []) => [
      ...(searches ? [SEARCH_TOOL] : []),
      ...(await loadedTools.follow(history)),
    ],
    manifest: lazyAsync(async () =>
      searches ? loadedTools.hold(await resolver.everything()) : [],
    ),
    admit,
    run: (calls, asked) => runTogether(calls, (call) => admit(call, asked)),
  }
}

/** Runs all of the calls, or none if any is pending. */
export async function runTogether(
  calls: readonly ToolCall[],
  admit: (call: ToolCall) => Promise<Admitted>,
): ReturnType<Toolbox['run']> {
  const admitted: Admitted[] = []
  // One at a time, so that a person is asked one question at a time.
  for (const call of calls) admitted.push(await admit(call))
  const pending = admitted.flatMap((it) => (it.status === 'pending' ? [it.request] : []))
  const ready = pending.length > 0 ? [] : admitted.filter((it) => it.status === 'ready')
  return { answers: await Promise.all(ready.map((it) => it.finish())), pending }
}

function logError(error: unknown, call?: ToolCall): void {
  console.error(
    call ? `toolsift: the call of ${JSON.stringify(call.name)} failed.` : 'toolsift:',
    error,
  )
}
