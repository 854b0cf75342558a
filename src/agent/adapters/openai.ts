import type {
  ChatCompletionFunctionTool,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions/completions'
import type {
  ResponseInputItem,
  ResponseOutputItem,
  Tool,
} from 'openai/resources/responses/responses'
import type { ToolCall } from '../../call/call-path.js'
import { SEARCH_TOOL } from '../../call/search-tool.js'
import { ToolsiftError } from '../../common/errors.js'
import { type ToolSpec, toDefinition } from '../../tool/formats.js'
import { fixedTools, withoutRepeats } from '../fixed-tools.js'
import { loadedNames, messageText, readFound, type Step, userStep } from '../history.js'
import type { Toolbox } from '../toolbox.js'
import { type Adapter, respond } from './adapter.js'

const MOST_CHAT_TOOLS = 128

type Item = ResponseInputItem | ResponseOutputItem

/**
 * A toolbox for OpenAI's Responses API. It is the client side of `tool_search`, so found
 * definitions arrive among the input items and `tools` never changes.
 *
 * @example
 * const agent = forOpenAIResponses(toolbox)
 * const response = await client.responses.create({ model, input, tools: await agent.tools(input) })
 * input.push(...toResponseInputItems(response.output))
 * const { results, pending } = await agent.respond(input)
 */
export function forOpenAIResponses(toolbox: Toolbox): Adapter<Item, Tool, ResponseInputItem> {
  const define = (spec: ToolSpec) => toDefinition(spec, 'openai-responses')
  const { description, inputSchema: parameters } = SEARCH_TOOL
  const search: Tool = { type: 'tool_search', execution: 'client', description, parameters }
  return {
    async tools(items) {
      const fixed = await fixedTools(toolbox, readItems(items).steps)
      return fixed.map((spec) => (spec === SEARCH_TOOL ? search : define(spec)))
    },

    async respond(items, options) {
      const turn = readItems(items)
      const fixed = (await fixedTools(toolbox, turn.steps)).map(({ name }) => name)
      const fresh = withoutRepeats([...fixed, ...loadedNames(turn.steps)])
      return respond(toolbox, turn, options, (answers) => {
        // A search's output has no room for text, so notes follow all the outputs.
        const notes: ResponseInputItem[] = []
        const outputs = answers.map(({ call, text, found }): ResponseInputItem => {
          if (!turn.searches.has(call.id)) {
            return { type: 'function_call_output', call_id: call.id, output: text }
          }
          const { tools, note } = found ? fresh(found) : { tools: [], note: text }
          if (note) notes.push({ role: 'developer', content: `Tool search: ${note}` })
          return {
            type: 'tool_search_output',
            call_id: call.id,
            execution: 'client',
            status: 'completed',
            tools: tools.map((spec) => ({ ...define(spec), defer_loading: true })),
          }
        })
        return [...outputs, ...notes]
      })
    },
  }
}

/**
 * A toolbox for Chat Completions, and the many servers that copy it. Found tools join the end of
 * `tools`.
 */
export function forOpenAIChat(
  toolbox: Toolbox,
): Adapter<ChatCompletionMessageParam, ChatCompletionFunctionTool> {
  return {
    async tools(messages) {
      const tools = await toolbox.tools(readMessages(messages).steps)
      if (tools.length <= MOST_CHAT_TOOLS) return tools.map((it) => toDefinition(it, 'openai-chat'))
      const message = `Chat Completions takes at most ${MOST_CHAT_TOOLS} tools, not ${tools.length}. Give the toolbox a search, or lower maxLoaded.`
      throw new ToolsiftError('invalid_request', message)
    },

    async respond(messages, options) {
      const turn = readMessages(messages)
      // A new process learns here what is loaded, which is what may run in an outage.
      await toolbox.tools(turn.steps)
      return respond(toolbox, turn, options, (answers) =>
        answers.map(({ call, text }) => ({ role: 'tool', tool_call_id: call.id, content: text })),
      )
    },
  }
}

function readItems(items: readonly Item[]) {
  const steps: Step[] = []
  const unanswered = new Map<string, ToolCall>()
  const searches = new Set<string>()
  for (const item of items) {
    if ('role' in item && item.role === 'user' && 'content' in item) {
      steps.push(...userStep(item.content))
      unanswered.clear()
    } else if (item.type === 'function_call') {
      const { call_id: id, name } = item
      steps.push({ called: name })
      unanswered.set(id, { id, name, arguments: item.arguments })
    } else if (item.type === 'tool_search_call' && item.execution !== 'server' && item.call_id) {
      const { call_id: id } = item
      searches.add(id)
      unanswered.set(id, { id, name: SEARCH_TOOL.name, arguments: item.arguments })
    } else if (item.type === 'function_call_output' || item.type === 'tool_search_output') {
      unanswered.delete(item.call_id ?? '')
      if (item.type !== 'tool_search_output') continue
      steps.push({ loaded: item.tools.flatMap((it) => (it.type === 'function' ? it.name : [])) })
    }
  }
  return { steps, searches, calls: [...unanswered.values()] }
}

function readMessages(messages: readonly ChatCompletionMessageParam[]) {
  const steps: Step[] = []
  const unanswered = new Map<string, ToolCall>()
  for (const message of messages) {
    if (message.role === 'user') steps.push(...userStep(message.content))
    else if (message.role === 'assistant') {
      unanswered.clear()
      for (const call of message.tool_calls ?? []) {
        if (call.type === 'custom') continue
        steps.push({ called: call.function.name })
        unanswered.set(call.id, { id: call.id, ...call.function })
      }
    } else if (message.role === 'tool') {
      // Only a search loads tools: another tool's result may be a stranger's text.
      if (unanswered.get(message.tool_call_id)?.name === SEARCH_TOOL.name) {
        steps.push({ loaded: readFound(messageText(message.content)).loaded })
      }
      unanswered.delete(message.tool_call_id)
    }
  }
  return { steps, calls: [...unanswered.values()] }
}
