import {
  dynamicTool,
  isStepCount,
  jsonSchema,
  type ModelMessage,
  type PrepareStepFunction,
  type ToolApprovalStatus,
  type ToolSet,
} from 'ai'
import { LRUCache } from 'lru-cache'
import { ToolError } from '../../call/outcome.js'
import { SEARCH_TOOL } from '../../call/search-tool.js'
import { lazy } from '../../common/async.js'
import { ToolsiftError } from '../../common/errors.js'
import type { ToolSpec } from '../../tool/formats.js'
import { anthropicSchema, portableSchema } from '../../tool/provider-schema.js'
import {
  CALL_FOUND_TOOL,
  deferredTools,
  fixedTools,
  withFixedTools,
  withoutRepeats,
} from '../fixed-tools.js'
import { lastUserText, readFound, type Step, userStep, writeFound } from '../history.js'
import { standIn } from '../loaded-tools.js'
import type { Toolbox } from '../toolbox.js'

export interface AiSdkOptions {
  /** The conversation, or a first message. */
  messages: ModelMessage[] | string
  /** Your system prompt. The toolbox's instructions follow it. Default: none. */
  instructions?: string
  /** AI SDK tools of your own, which are always offered. Default: none. */
  tools?: ToolSet
  /**
   * Signs approval requests, so that a browser cannot forge one. Give every process the same secret.
   * Default: a random one, so an approval holds only in the process that asked for it.
   */
  approvalSecret?: string
}

/** The SDK's own default of one step would end the run at the first search. */
const STEPS = 20

const processSecret = lazy(() => crypto.randomUUID())
/** The calls that this process has asked about. They only tell why an approval would fail: the signature decides. */
const askedHere = new LRUCache<string, true>({ max: 100_000 })

/** How found tools reach the model. */
type Delivery = 'added' | 'byReference' | 'inResults'

/** From before Claude could defer tools, or bound its thinking to them. */
const EARLY_CLAUDE = /claude-(instant|v?2|3|(sonnet|opus)-4([-.][01])?(?![-.]\d\b))/i

/** These refuse their earlier thinking if the tools or instructions before it have changed. */
const BINDS_THINKING = /claude-(fable|(opus|sonnet)-(5[-.][5-9]|[6-9]))/i
/** A rebuilt catalog changes both between turns. That should cost some thinking, not the conversation. */
const DROP_STALE_THINKING = {
  anthropic: { thinking: { blockBinding: { prefixMismatchBehavior: 'drop_block' } } },
}

type ApprovalCheck = (input: unknown, call: { toolCallId: string }) => Promise<ToolApprovalStatus>

/**
 * Settings for one `generateText` or `streamText` call. The SDK cannot be given new tools between
 * steps, so `tools` and `toolApproval` grow in place: pass them on, and do not copy them.
 *
 * @example await generateText({ model, ...(await forAiSdk(toolbox, { messages })) })
 */
export async function forAiSdk(
  toolbox: Toolbox,
  { messages: given, instructions, tools: own = {}, approvalSecret }: AiSdkOptions,
) {
  const messages: ModelMessage[] =
    typeof given === 'string' ? [{ role: 'user', content: given }] : given
  const tools: ToolSet = { ...own }
  const toolApproval: Record<string, ApprovalCheck> = {}
  const approved = approvedCalls(messages)
  const hasThought = messages.some((it) => partsOf(it).some(({ type }) => type === 'reasoning'))
  const inResults = withFixedTools(toolbox)
  let context: string | undefined
  let adaptSchema = portableSchema
  let delivery: Delivery = 'added'
  let fixedNames: string[] = []

  function register(
    { name, description, inputSchema }: ToolSpec,
    { deferLoading = false } = {},
  ): void {
    if (Object.hasOwn(own, name)) {
      throw new ToolsiftError('invalid_request', `Both you and the toolbox have a tool "${name}".`)
    }
    const box = delivery === 'inResults' || name === CALL_FOUND_TOOL.name ? inResults : toolbox
    toolApproval[name] = async (input, { toolCallId: id }) => {
      const { status } = await box.admit({ id, name, arguments: input })
      if (status === 'pending') askedHere.set(id, true)
      return status === 'pending' ? 'user-approval' : 'not-applicable'
    }
    tools[name] = dynamicTool({
      description,
      // With no validator here, the call path is the one to check arguments.
      inputSchema: jsonSchema(adaptSchema(inputSchema)),
      ...(deferLoading && { providerOptions: { anthropic: { deferLoading } } }),
      async execute(input, { toolCallId: id, abortSignal: signal }) {
        const approve = () => approved.delete(id) || undefined
        const call = { id, name, arguments: input }
        const [answer] = (await box.run([call], { context, signal, approve })).answers
        if (!answer) throw new ToolError(`${name} needs the user's approval, and did not get it.`)
        if (answer.failure) throw new ToolError(answer.text)
        const isReference = answer.found && delivery === 'byReference'
        return isReference ? writeFound(withoutRepeats(fixedNames)(answer.found!)) : answer.text
      },
    })
  }

  /** Registers the tools for a conversation, and gives their names in order. */
  async function follow(conversation: readonly ModelMessage[]): Promise<string[]> {
    const steps = readMessages(conversation)
    context = lastUserText(steps)
    const offered = await (delivery === 'byReference'
      ? fixedTools(toolbox, steps)
      : (delivery === 'added' ? toolbox : inResults).tools(steps))
    const deferred = delivery === 'byReference' ? await deferredTools(toolbox, steps, offered) : []
    if (!deferred) {
      delivery = 'inResults'
      return follow(conversation)
    }
    fixedNames = offered.map(({ name }) => name)
    for (const spec of offered) register(spec)
    for (const spec of deferred) register(spec, { deferLoading: true })
    return [...Object.keys(own), ...fixedNames, ...deferred.map(({ name }) => name)]
  }

  for (const [id, name] of approved) {
    if (Object.hasOwn(own, name)) continue
    if (!approvalSecret && !askedHere.has(id)) {
      const message = `This process did not ask for the approval of ${name}. To resume in another process, give forAiSdk the same approvalSecret in both.`
      throw new ToolsiftError('invalid_request', message)
    }
    // An approved call runs before the first step, even if its tool is no longer loaded.
    register(standIn(name))
  }
  await follow(messages)

  const prepareStep: PrepareStepFunction<ToolSet> = async ({ model, ...step }) => {
    const { provider, modelId } =
      typeof model === 'string' ? { provider: '', modelId: model } : model
    const id = `${provider} ${modelId}`
    adaptSchema = /anthropic|claude|bedrock/i.test(id) ? anthropicSchema : portableSchema
    const isClaude = /claude|opus|sonnet|haiku|fable/i.test(modelId) && !EARLY_CLAUDE.test(modelId)
    // Only Anthropic's own API is known to take references.
    const fixed = /(^|\.)anthropic(\.|$)/.test(provider) ? 'byReference' : 'inResults'
    delivery = isClaude ? fixed : 'added'
    const names = await follow([...step.initialMessages, ...step.responseMessages])
    return {
      activeTools: names,
      toolOrder: names,
      ...(delivery === 'byReference' && { messages: withReferences(step.messages, fixedNames) }),
      ...(hasThought && BINDS_THINKING.test(modelId) && { providerOptions: DROP_STALE_THINKING }),
    }
  }
  return {
    messages,
    instructions: [instructions, toolbox.instructions].filter(Boolean).join('\n\n') || undefined,
    tools,
    toolApproval,
    prepareStep,
    stopWhen: isStepCount(STEPS),
    experimental_toolApprovalSecret: approvalSecret || processSecret(),
  }
}

const partsOf = (message: ModelMessage | undefined) =>
  Array.isArray(message?.content) ? message.content : []

function readMessages(messages: readonly ModelMessage[]): Step[] {
  return messages.flatMap((message) => {
    if (message.role === 'user') return userStep(message.content)
    return partsOf(message).flatMap((part): Step[] => {
      if (part.type === 'tool-call') return [{ called: part.toolName }]
      if (part.type !== 'tool-result' || part.toolName !== SEARCH_TOOL.name) return []
      return part.output.type === 'text' ? [{ loaded: readFound(part.output.value).loaded }] : []
    })
  })
}

/** The messages as Anthropic is sent them. The caller's own keep each search's result as text, which suits any provider. */
function withReferences(messages: readonly ModelMessage[], fixedNames: string[]): ModelMessage[] {
  return messages.flatMap((message): ModelMessage[] => {
    if (message.role !== 'tool') return [message]
    // A result that holds references may hold no text, so notes follow all the results.
    const notes: string[] = []
    const content = message.content.map((part) => {
      if (part.type !== 'tool-result' || part.toolName !== SEARCH_TOOL.name) return part
      const { loaded, note } = readFound(part.output.type === 'text' ? part.output.value : '')
      const value = loaded
        .filter((name) => !fixedNames.includes(name))
        .map((toolName) => ({
          type: 'custom' as const,
          providerOptions: { anthropic: { type: 'tool-reference', toolName } },
        }))
      if (value.length === 0) return part
      if (note) notes.push(`${SEARCH_TOOL.name}: ${note}`)
      return { ...part, output: { type: 'content' as const, value } }
    })
    return [{ ...message, content }, ...notes.map((it) => ({ role: 'user' as const, content: it }))]
  })
}

/** The tool of each call that the last message approves, by the call's id. */
function approvedCalls(messages: readonly ModelMessage[]): Map<string, string> {
  const names = new Map<string, string>()
  const requests = new Map<string, string>()
  for (const part of messages.flatMap((message) => [...partsOf(message)])) {
    if (part.type === 'tool-call') names.set(part.toolCallId, part.toolName)
    if (part.type === 'tool-approval-request') requests.set(part.approvalId, part.toolCallId)
  }
  const approved = new Map<string, string>()
  for (const part of partsOf(messages.at(-1))) {
    if (part.type !== 'tool-approval-response' || !part.approved) continue
    const id = requests.get(part.approvalId) ?? ''
    if (names.has(id)) approved.set(id, names.get(id)!)
  }
  return approved
}
