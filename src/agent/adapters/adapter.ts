import type { ApprovalRequest } from '../../call/approval.js'
import type { ToolCall } from '../../call/call-path.js'
import type { Found } from '../../call/search-tool.js'
import type { ToolSpec } from '../../tool/formats.js'
import { lastUserText, loadedNames, type Step } from '../history.js'
import type { RunOptions, ToolAnswer, Toolbox } from '../toolbox.js'

/** The answer to a model's turn. With both lists empty, the model has finished. */
export interface Turn<Message> {
  /** To add to the conversation. Empty while anything is pending. */
  results: Message[]
  /** Calls that wait for approval. Answer them with `decisions`, on the same conversation. */
  pending: ApprovalRequest[]
}

/** What an adapter gives, for a provider's own `Message` and `Tool` types. */
export interface Adapter<Message, Tool, Result = Message> {
  /** The `tools` of the next request. */
  tools(conversation: readonly Message[]): Promise<Tool[]>
  /** Runs those of the model's last calls that have no result yet. */
  respond(conversation: readonly Message[], options?: RunOptions): Promise<Turn<Result>>
}

/** Runs calls with the user's last message as context, and has `write` put them in a provider's shape. */
export async function respond<Message>(
  toolbox: Toolbox,
  { steps, calls }: { steps: readonly Step[]; calls: readonly ToolCall[] },
  options: RunOptions | undefined,
  write: (answers: ToolAnswer[]) => Message[],
): Promise<Turn<Message>> {
  const { answers, pending } = await toolbox.run(calls, {
    context: lastUserText(steps),
    ...options,
  })
  return { results: answers.length > 0 ? write(answers) : [], pending }
}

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
