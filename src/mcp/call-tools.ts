import { acceptedContent, inputRequired } from '@modelcontextprotocol/server'
import type { Caller } from '../access/caller.js'
import { ANONYMOUS } from '../access/caller.js'
import type { ApprovalRequest } from '../call/approval.js'
import { CALL_BY_NAME } from '../call/search-tool.js'
import { textId } from '../common/hash.js'
import { canonicalJson } from '../common/json.js'
import { tagIntegers, untagIntegers } from '../sources/mcp/wire.js'
import type { Store } from '../store/store.js'
import type { RunToolOptions } from './run-tool.js'
import { runTool } from './run-tool.js'
import type { McpCall, McpTool } from './server.js'
import { errorResult } from './server.js'

export interface CallToolsOptions extends RunToolOptions {
  /** Holds the open questions. Replicas that share it can take each other's answers. */
  questions: Pick<Store, 'get' | 'put' | 'increment'>
  /** What a caller is told whose client cannot confirm this tool. */
  howToAllow(tool: string, caller: Caller): string
}

export const CALL_READ_TOOL = 'call_read_tool'
export const CALL_TOOL = 'call_tool'

/** A question waits as long as the SDK does for a person. */
const QUESTION_MS = 600_000

/**
 * `call_read_tool` and `call_tool`. There are two, so that a host can trust one and confirm the other.
 *
 * The riskiest calls are confirmed again, by elicitation: the client repeats the call with the
 * person's answer, and with the question's random state.
 */
export function callTools({ questions, howToAllow, ...options }: CallToolsOptions): McpTool[] {
  const keyOf = (
    state: string,
    { id, onBehalfOf }: Caller,
    { tool, arguments: args }: ApprovalRequest,
  ) => `questions/${textId(canonicalJson([state, id, onBehalfOf, tool, args]))}`

  /** The answer that a call carries, if this caller was asked about these very arguments. It counts once. */
  async function answerIn({ request, caller = ANONYMOUS }: McpCall, asked: ApprovalRequest) {
    const state = request.requestState<string>()
    if (typeof state !== 'string') return undefined
    const key = keyOf(state, caller, asked)
    if (!(await questions.get(key)) || (await questions.increment(key, 2 * QUESTION_MS)) > 1)
      return undefined
    return acceptedContent(request.inputResponses, 'approval')?.approve === true
  }

  async function ask(asked: ApprovalRequest, caller: Caller) {
    const { tool, arguments: args } = asked
    const requestState = crypto.randomUUID()
    try {
      await questions.put(keyOf(requestState, caller, asked), Uint8Array.of(1), {
        ttlMs: QUESTION_MS,
      })
    } catch (error) {
      options.onError(error)
      return errorResult(
        `${tool} did not run: it needs confirmation, which cannot be recorded just now.`,
      )
    }
    const approval = inputRequired.elicit({
      message: `Run ${tool} with these arguments?\n${JSON.stringify(args, undefined, 2)}`,
      requestedSchema: {
        type: 'object',
        properties: { approve: { type: 'boolean', title: `Run ${tool}` } },
        required: ['approve'],
      },
    })
    return inputRequired({ inputRequests: { approval }, requestState })
  }

  const proxy = (definition: Omit<McpTool['definition'], 'inputSchema'>): McpTool => ({
    definition: { ...definition, inputSchema: CALL_BY_NAME },
    async answer(call) {
      const { caller = ANONYMOUS, client, audit } = call
      const { name, arguments: args, ...stray } = call.args
      // Were arguments put beside the name dropped, the tool would run with its defaults.
      if (typeof name !== 'string' || Object.keys(stray).length > 0) {
        audit(
          { action: 'call', tool: String(name), outcome: 'invalid_arguments' },
          performance.now(),
        )
        return errorResult('Give the tool’s "name", and all of its input inside "arguments".')
      }
      // A client from before there were modes declares none, and means forms.
      const canAsk = Boolean(
        client?.elicitation && (client.elicitation.form || !client.elicitation.url),
      )
      const outcome = await runTool(options, {
        name,
        arguments: untagIntegers(args),
        caller,
        ifNotReadOnly: definition.annotations?.readOnlyHint
          ? `Run it with ${CALL_TOOL}.`
          : undefined,
        answer: (asked) => answerIn(call, asked),
        canAsk,
        signal: call.request.signal,
        audit,
      })
      if (outcome.status === 'done') return tagIntegers(outcome.output)
      if (outcome.status === 'failed') return errorResult(outcome.message)
      return canAsk
        ? ask(outcome.request, caller)
        : errorResult(howToAllow(outcome.request.tool, caller))
    },
  })

  return [
    proxy({
      name: CALL_READ_TOOL,
      description: 'Run a read-only tool that a search found. It refuses any other.',
      annotations: { readOnlyHint: true },
    }),
    proxy({
      name: CALL_TOOL,
      description: 'Run a tool that a search found, and that may change or delete something.',
      annotations: { readOnlyHint: false, destructiveHint: true },
    }),
  ]
}
