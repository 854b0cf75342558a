import type {
  BetaMessageParam,
  BetaRequestToolAdditionBlock,
  BetaTool,
} from '@anthropic-ai/sdk/resources/beta/messages/messages'
import type {
  MessageParam,
  TextBlockParam,
  Tool,
  ToolResultBlockParam,
} from '@anthropic-ai/sdk/resources/messages/messages'
import type { ToolCall } from '../../call/call-path.js'
import { SEARCH_TOOL } from '../../call/search-tool.js'
import { ToolsiftError } from '../../common/errors.js'
import { type ToolSpec, toDefinition } from '../../tool/formats.js'
import { deferredTools, fixedTools, withoutRepeats } from '../fixed-tools.js'
import { loadedNames, type Step, userStep, writeFound } from '../history.js'
import type { ToolAnswer, Toolbox } from '../toolbox.js'
import { type Adapter, respond } from './adapter.js'

/** The beta that `forAnthropicInline` needs, for a request's `betas`. */
export const INLINE_TOOLS_BETA = 'inline-tools-2026-09-15'

type AnyMessage = MessageParam | BetaMessageParam

const define = (spec: ToolSpec) => toDefinition(spec, 'anthropic')
const nameOf = ({ name }: ToolSpec) => name

/**
 * A toolbox for Anthropic's Messages API. Every tool is sent with `defer_loading`, which keeps it
 * out of the prompt until a search answers with its `tool_reference`.
 *
 * @example
 * const agent = forAnthropic(toolbox)
 * const reply = await client.messages.create({ ...rest, messages, tools: await agent.tools(messages) })
 * messages.push({ role: 'assistant', content: reply.content })
 * const { results, pending } = await agent.respond(messages)
 */
export function forAnthropic(toolbox: Toolbox): Adapter<MessageParam, Tool> {
  return {
    async tools(messages) {
      const { steps } = read(messages)
      const fixed = await fixedTools(toolbox, steps)
      const deferred = await deferredTools(toolbox, steps, fixed)
      if (!deferred) {
        const message = 'Anthropic takes at most 10000 tools. Use forAnthropicInline, or a profile.'
        throw new ToolsiftError('invalid_request', message)
      }
      // One tool at least must not be deferred.
      if (fixed.length === 0 && deferred.length > 0) fixed.push(SEARCH_TOOL)
      const later = deferred.map((spec) => ({ ...define(spec), defer_loading: true }))
      return [...fixed.map(define), ...later]
    },

    async respond(messages, options) {
      const turn = read(messages)
      const fixed = (await fixedTools(toolbox, turn.steps)).map(nameOf)
      return respond(toolbox, turn, options, (answers): MessageParam[] => {
        // A result that holds references may hold no text, so notes follow all the results.
        const notes: TextBlockParam[] = []
        const results = answers.map((answer): ToolResultBlockParam => {
          if (!answer.found) return resultOf(answer)
          const { tools, note } = withoutRepeats(fixed)(answer.found)
          if (tools.length === 0) return resultOf({ ...answer, text: note })
          if (note) notes.push({ type: 'text', text: `${SEARCH_TOOL.name}: ${note}` })
          const content = tools.map(({ name }) => ({
            type: 'tool_reference' as const,
            tool_name: name,
          }))
          return { ...resultOf(answer), content }
        })
        return [{ role: 'user', content: [...results, ...notes] }]
      })
    },
  }
}

/**
 * A toolbox for `client.beta.messages`, with `betas: [INLINE_TOOLS_BETA]`. Found definitions
 * arrive in system messages, so no request carries the catalog.
 */
export function forAnthropicInline(toolbox: Toolbox): Adapter<BetaMessageParam, BetaTool> {
  return {
    tools: async (messages) => (await fixedTools(toolbox, read(messages).steps)).map(define),

    async respond(messages, options) {
      const turn = read(messages)
      const fixed = (await fixedTools(toolbox, turn.steps)).map(nameOf)
      const fresh = withoutRepeats([...fixed, ...loadedNames(turn.steps)])
      return respond(toolbox, turn, options, (answers): BetaMessageParam[] => {
        const additions: BetaRequestToolAdditionBlock[] = []
        const content = answers.map((answer) => {
          if (!answer.found) return resultOf(answer)
          const found = fresh(answer.found)
          for (const definition of found.tools.map(define)) {
            additions.push({ type: 'tool_addition', tool: { type: 'tool_definition', definition } })
          }
          return resultOf({ ...answer, text: writeFound(found) })
        })
        const added = additions.length > 0 ? [{ role: 'system' as const, content: additions }] : []
        return [{ role: 'user', content }, ...added]
      })
    },
  }
}

function resultOf({ call, text, failure }: ToolAnswer) {
  return {
    type: 'tool_result' as const,
    tool_use_id: call.id,
    content: text,
    ...(failure && { is_error: true }),
  }
}

function read(messages: readonly AnyMessage[]): { steps: Step[]; calls: ToolCall[] } {
  const steps: Step[] = []
  const unanswered = new Map<string, ToolCall>()
  for (const { role, content = [] } of messages) {
    const blocks = typeof content === 'string' ? [] : content
    const hasResults = blocks.some(({ type }) => type === 'tool_result')
    if (role === 'user' && !hasResults) steps.push(...userStep(content))
    if (role === 'assistant') unanswered.clear()
    for (const block of blocks) {
      if (block.type === 'tool_use') {
        steps.push({ called: block.name })
        unanswered.set(block.id, { id: block.id, name: block.name, arguments: block.input })
      } else if (block.type === 'tool_result') {
        const searched = unanswered.get(block.tool_use_id)?.name === SEARCH_TOOL.name
        unanswered.delete(block.tool_use_id)
        if (!searched || !Array.isArray(block.content)) continue
        const loaded = block.content.flatMap((it) =>
          it.type === 'tool_reference' ? it.tool_name : [],
        )
        steps.push({ loaded })
      } else if (block.type === 'tool_addition' && block.tool.type === 'tool_definition') {
        const { definition } = block.tool
        if ('name' in definition) steps.push({ loaded: [definition.name] })
      }
    }
  }
  return { steps, calls: [...unanswered.values()] }
}
