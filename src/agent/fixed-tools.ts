// For models whose `tools` must stay the same through a conversation. Current Claude models refuse
// their own earlier thinking once it has changed, and any model loses its prompt cache.

import type { ToolCall } from '../call/call-path.js'
import type { Found } from '../call/search-tool.js'
import { CALL_BY_NAME, SEARCH_TOOL } from '../call/search-tool.js'
import type { JsonObject } from '../common/json.js'
import { parseExactly } from '../common/large-integers.js'
import type { ToolSpec } from '../tool/formats.js'
import { loadedNames, type Step, writeFound } from './history.js'
import type { Admitted, RunOptions, Toolbox } from './toolbox.js'
import { runTogether } from './toolbox.js'

/**
 * For a provider that takes found tools within the messages: the tools that the messages do not
 * bring. Only the first user message is routed, so that the list never changes.
 */
export async function fixedTools(toolbox: Toolbox, steps: readonly Step[]): Promise<ToolSpec[]> {
  const first = steps.filter((step) => 'user' in step).slice(0, 1)
  // The first message goes last, so that its tools count as the newest and are never dropped.
  const tools = await toolbox.tools([...steps.filter((step) => !('user' in step)), ...first])
  const brought = new Set(loadedNames(steps))
  return tools.filter(({ name }) => !brought.has(name))
}

/** Takes from each search's result the tools that the model already has, and says so instead. */
export function withoutRepeats(names: Iterable<string>): (found: Found) => Found {
  const has = new Set(names)
  return ({ tools, note }) => {
    const repeats = tools.filter(({ name }) => has.has(name)).map(({ name }) => name)
    const fresh = tools.filter(({ name }) => !has.has(name))
    for (const { name } of fresh) has.add(name)
    const reminder = repeats.length > 0 ? `Found, and already loaded: ${repeats.join(', ')}.` : ''
    return { tools: fresh, note: `${reminder} ${note}`.trim() }
  }
}

const MOST_ANTHROPIC_TOOLS = 10_000

/** Every other tool, for Anthropic to keep out of the prompt until a search refers to it. Undefined if there are too many. */
export async function deferredTools(
  toolbox: Toolbox,
  steps: readonly Step[],
  fixed: readonly ToolSpec[],
): Promise<ToolSpec[] | undefined> {
  // The manifest lacks a referenced tool that is newer than it, or has gone.
  const all = [...(await toolbox.manifest()), ...(await toolbox.definitions(loadedNames(steps)))]
  const deferred = new Map(all.map((spec) => [spec.name, spec]))
  for (const { name } of fixed) deferred.delete(name)
  return fixed.length + deferred.size > MOST_ANTHROPIC_TOOLS ? undefined : [...deferred.values()]
}

export const CALL_FOUND_TOOL = {
  name: 'call_found_tool',
  description: `Run a tool that ${SEARCH_TOOL.name} found.`,
  inputSchema: CALL_BY_NAME,
} satisfies ToolSpec

/**
 * The same toolbox, with a list of tools that no search changes, for any provider. Found
 * definitions arrive in the search's result, and the model runs them through `call_found_tool`.
 * Middleware and approval requests see the tool itself.
 *
 * @example const agent = forOpenAIChat(withFixedTools(toolbox))
 */
export function withFixedTools(toolbox: Toolbox): Toolbox {
  let fixed: string[] = []

  async function admit(call: ToolCall, options?: RunOptions): Promise<Admitted> {
    const admitted = await toolbox.admit(
      call.name === CALL_FOUND_TOOL.name ? unwrap(call) : call,
      options,
    )
    if (admitted.status === 'pending') return admitted
    return {
      status: 'ready',
      async finish() {
        const answer = { ...(await admitted.finish()), call }
        if (!answer.found) return answer
        const found = withoutRepeats(fixed)(answer.found)
        const more = found.tools.length > 0 && {
          tools: found.tools,
          callWith: CALL_FOUND_TOOL.name,
        }
        return { ...answer, found, text: writeFound(found, { ...more }) }
      },
    }
  }

  return {
    ...toolbox,
    async tools(history = []) {
      const tools = await fixedTools(toolbox, history)
      fixed = tools.map(({ name }) => name)
      return tools.includes(SEARCH_TOOL) ? [...tools, CALL_FOUND_TOOL] : tools
    },
    admit,
    run: (calls, options) => runTogether(calls, (call) => admit(call, options)),
  }
}

/** The call inside. One that is malformed stays as it is, and so names no tool. */
function unwrap(call: ToolCall): ToolCall {
  try {
    const given = typeof call.arguments === 'string' ? parseExactly(call.arguments) : call.arguments
    const { name, arguments: args, ...stray } = given as JsonObject
    // Were arguments put beside the name dropped, the tool would run with its defaults.
    const isSound =
      typeof name === 'string' && (args === undefined || Object.keys(stray).length === 0)
    return isSound ? { id: call.id, name, arguments: args ?? stray } : call
  } catch {
    return call
  }
}
