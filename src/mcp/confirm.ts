import {
  acceptedContent,
  type CallToolResult,
  type InputRequiredResult,
  inputRequired,
} from '@modelcontextprotocol/server'
import { LRUCache } from 'lru-cache'
import type { ApprovalDecision, ApprovalRequest } from '../call/approval.js'
import { isReadOnly, type NamedTool } from '../tool/tool.js'
import { errorResult, type McpCall } from './server.js'

/** A question waits as long as the SDK does for a person. */
const OPEN_QUESTIONS = { max: 10_000, ttl: 600_000 }

/** The host confirms `call_tool` as a whole, and may be told to always allow it. These need more. */
export function needsConfirmation(tool: NamedTool): boolean {
  const destroys = tool.annotations?.destructiveHint === true || tool.http?.method === 'DELETE'
  return tool.approval ?? (destroys && !isReadOnly(tool))
}

/**
 * Confirms calls by elicitation. The client repeats a call with the person's answer, and with the
 * call's random id as its state.
 *
 * @param whereToAllow Where an overlay goes, as it reads after "add this line".
 */
export function createConfirmer(whereToAllow: () => string) {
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
