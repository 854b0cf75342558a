import type { ApprovalRequest } from '../../call/approval.js'
import type { ToolCall } from '../../call/call-path.js'
import { lastUserText, type Step } from '../history.js'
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
