import type { CallToolResult } from '@modelcontextprotocol/server'
import {
  acceptedContent,
  type InputRequiredResult,
  inputRequired,
} from '@modelcontextprotocol/server'
import { LRUCache } from 'lru-cache'
import type { Caller } from '../access/caller.js'
import type { ApprovalDecision, ApprovalRequest } from '../call/approval.js'
import { type CallPathOptions, createCallPath } from '../call/call-path.js'
import { ToolError, toText } from '../call/outcome.js'
import type { RunnableTool } from '../call/runnable.js'
import { printsAsNumber } from '../common/large-integers.js'
import type { HttpReply } from '../sources/http/call.js'
import { tagIntegers, untagIntegers } from '../sources/mcp/wire.js'
import { isReadOnly, needsApproval } from '../tool/tool.js'
import type { McpCall } from './server.js'
import { errorResult, type McpTool, textResult } from './server.js'

export interface CallToolsOptions
  extends Pick<CallPathOptions<unknown, unknown>, 'timeoutMs' | 'onError'> {
  /** The tool, if this caller may see it now. It may throw a `ToolError`. */
  find(name: string, caller: Caller): Promise<RunnableTool | undefined>
  /** Where an overlay goes, as it reads after "add this line". */
  whereToAllow(): string
}

export const CALL_READ_TOOL = 'call_read_tool'
export const CALL_TOOL = 'call_tool'

const inputSchema: McpTool['definition']['inputSchema'] = {
  type: 'object',
  properties: {
    name: { type: 'string', description: 'As the search gave it.' },
    arguments: {
      type: 'object',
      description: 'As the tool’s inputSchema describes them.',
      additionalProperties: true,
    },
  },
  required: ['name'],
}

const DATA_URL = /^data:(([a-z]+)\/[\w.+-]+)[^,]*;base64,([\w+/=]*)$/

/** `call_read_tool` and `call_tool`. There are two, so that a host can trust one and confirm the other. */
export function callTools({ find, whereToAllow, ...options }: CallToolsOptions): McpTool[] {
  const confirmer = createConfirmer(whereToAllow)

  function proxy(definition: Omit<McpTool['definition'], 'inputSchema'>): McpTool {
    const path = createCallPath({
      ...options,
      services: {},
      async find(name, { caller }) {
        const tool = await find(name, caller)
        if (tool && definition.annotations?.readOnlyHint && !isReadOnly(tool)) {
          throw new ToolError(`${tool.name} is not marked read-only. Run it with ${CALL_TOOL}.`)
        }
        return tool && { ...tool, approval: needsApproval(tool, { hostConfirms: true }) }
      },
      serialise: (result, { http }) =>
        http ? resultOf(result as HttpReply) : tagIntegers(result as CallToolResult),
    })
    return {
      definition: { ...definition, inputSchema },
      async answer(call) {
        const { name, arguments: args, ...stray } = call.args
        // Were arguments put beside the name dropped, the tool would run with its defaults.
        if (typeof name !== 'string' || Object.keys(stray).length > 0) {
          return errorResult('Give the tool’s "name", and all of its input inside "arguments".')
        }
        const { id, decisions } = confirmer.resume(call)
        const outcome = await path.call(
          { id, name, arguments: untagIntegers(args, asHostSentIt) },
          { caller: call.caller, signal: call.request.signal, decisions },
        )
        if (outcome.status === 'pending') return confirmer.ask(outcome.request, call)
        return outcome.status === 'done' ? outcome.output : errorResult(outcome.message)
      },
    }
  }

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

/**
 * Most hosts read the model's arguments with a parser that rounds. Digits that may be such a
 * parser's become a number again, which the call path refuses.
 */
const asHostSentIt = (integer: bigint) => (printsAsNumber(integer) ? Number(integer) : integer)

function resultOf({ ok, status, body }: HttpReply): CallToolResult {
  const whole = (value: unknown) => toText(value, Number.POSITIVE_INFINITY)
  if (!ok) return errorResult(whole({ status, body }))
  const [, mimeType, type, data] = (typeof body === 'string' && DATA_URL.exec(body)) || []
  if (!mimeType || !data) return textResult(whole(body))
  if (type === 'image' || type === 'audio') return { content: [{ type, mimeType, data }] }
  // As text, a file's base64 would fill the model's context and tell it nothing.
  const resource = { uri: 'toolsift:reply', mimeType, blob: data }
  return { content: [{ type: 'resource', resource }] }
}

/** A question waits as long as the SDK does for a person. */
const OPEN_QUESTIONS = { max: 10_000, ttl: 600_000 }

/**
 * Confirms calls by elicitation. The client repeats a call with the person's answer, and with the
 * call's random id as its state.
 *
 * @param whereToAllow Where an overlay goes, as it reads after "add this line".
 */
function createConfirmer(whereToAllow: () => string) {
  const asked = new LRUCache<string, { id: string; callerId?: string }>(OPEN_QUESTIONS)

  return {
    /** The call's id, and the answer that it carries. An answer counts once. */
    resume({ request, caller }: McpCall): { id: string; decisions: ApprovalDecision[] } {
      const id = request.requestState<string>() ?? ''
      const question = asked.get(id)
      if (!question || question.callerId !== caller?.id) {
        return { id: crypto.randomUUID(), decisions: [] }
      }
      asked.delete(id)
      const approved = acceptedContent(request.inputResponses, 'approval')?.approve === true
      return { id, decisions: [{ id: question.id, approved }] }
    },

    ask(
      { id, callId, tool, arguments: args }: ApprovalRequest,
      { client, caller }: McpCall,
    ): InputRequiredResult | CallToolResult {
      // A client from before there were modes declares none, and means forms.
      const { elicitation } = client ?? {}
      if (!elicitation || (elicitation.url && !elicitation.form)) {
        return errorResult(
          `${tool} did not run: each call needs the user's confirmation, and this client cannot ask for it. To allow it unasked, the user can add this line ${whereToAllow()}:\n  ${JSON.stringify(tool)}: { approval: false }`,
        )
      }
      asked.set(callId, { id, callerId: caller?.id })
      const approval = inputRequired.elicit({
        message: `Run ${tool} with these arguments?\n${JSON.stringify(args, undefined, 2)}`,
        requestedSchema: {
          type: 'object',
          properties: { approve: { type: 'boolean', title: `Run ${tool}` } },
          required: ['approve'],
        },
      })
      return inputRequired({ inputRequests: { approval }, requestState: callId })
    },
  }
}
