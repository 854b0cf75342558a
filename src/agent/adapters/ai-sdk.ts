import {
  dynamicTool,
  isStepCount,
  jsonSchema,
  type ModelMessage,
  type PrepareStepFunction,
  type ToolApprovalStatus,
  type ToolSet,
} from 'ai'
import { ToolError } from '../../call/outcome.js'
import { SEARCH_TOOL } from '../../call/search-tool.js'
import { ToolsiftError } from '../../common/errors.js'
import type { ToolSpec } from '../../tool/formats.js'
import { anthropicSchema, portableSchema } from '../../tool/provider-schema.js'
import { lastUserText, readFound, type Step, userStep } from '../history.js'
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
   * Signs approval requests. Set it if the messages come from a browser, which could otherwise
   * forge one. Default: a public value, which only ties an approval to its arguments.
   */
  approvalSecret?: string
}

/** The SDK's own default of one step would end the run at the first search. */
const STEPS = 20

type ApprovalCheck = (input: unknown, call: { toolCallId: string }) => Promise<ToolApprovalStatus>

/**
 * Settings for one `generateText` or `streamText` call. The SDK cannot be given new tools between
 * steps, so `tools` and `toolApproval` grow in place: pass them on, and do not copy them.
 *
 * @example await generateText({ model, ...(await forAiSdk(toolbox, { messages })) })
 */
export async function forAiSdk(
  toolbox: Toolbox,
  { messages: given, instructions, tools: own = {}, approvalSecret = 'unsigned' }: AiSdkOptions,
) {
  const messages: ModelMessage[] =
    typeof given === 'string' ? [{ role: 'user', content: given }] : given
  const tools: ToolSet = { ...own }
  const toolApproval: Record<string, ApprovalCheck> = {}
  const approved = approvedCalls(messages)
  let context: string | undefined
  let adaptSchema = portableSchema

  function register({ name, description, inputSchema }: ToolSpec): void {
    if (Object.hasOwn(own, name)) {
      throw new ToolsiftError('invalid_request', `Both you and the toolbox have a tool "${name}".`)
    }
    toolApproval[name] = async (input, { toolCallId: id }) => {
      const { status } = await toolbox.admit({ id, name, arguments: input })
      return status === 'pending' ? 'user-approval' : 'not-applicable'
    }
    tools[name] = dynamicTool({
      description,
      // With no validator here, the call path is the one to check arguments.
      inputSchema: jsonSchema(adaptSchema(inputSchema)),
      async execute(input, { toolCallId: id, abortSignal: signal }) {
        const approve = () => approved.delete(id) || undefined
        const call = { id, name, arguments: input }
        const [answer] = (await toolbox.run([call], { context, signal, approve })).answers
        if (!answer) throw new ToolError(`${name} needs the user's approval, and did not get it.`)
        if (answer.failure) throw new ToolError(answer.text)
        return answer.text
      },
    })
  }

  async function follow(conversation: readonly ModelMessage[]): Promise<string[]> {
    const steps = readMessages(conversation)
    const specs = await toolbox.tools(steps)
    context = lastUserText(steps)
    specs.forEach(register)
    return [...Object.keys(own), ...specs.map(({ name }) => name)]
  }

  // An approved call runs before the first step, even if its tool is no longer loaded.
  for (const name of approved.values()) if (!Object.hasOwn(own, name)) register(standIn(name))
  await follow(messages)

  const prepareStep: PrepareStepFunction<ToolSet> = async (step) => {
    const model =
      typeof step.model === 'string' ? step.model : `${step.model.provider} ${step.model.modelId}`
    adaptSchema = /anthropic|claude|bedrock/i.test(model) ? anthropicSchema : portableSchema
    const names = await follow([...step.initialMessages, ...step.responseMessages])
    return { activeTools: names, toolOrder: names }
  }
  return {
    messages,
    instructions: [instructions, toolbox.instructions].filter(Boolean).join('\n\n') || undefined,
    tools,
    toolApproval,
    prepareStep,
    stopWhen: isStepCount(STEPS),
    experimental_toolApprovalSecret: approvalSecret,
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
      return part.output.type === 'text' ? [{ loaded: readFound(part.output.value) }] : []
    })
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
