import { textId } from '../common/hash.js'
import type { JsonObject } from '../common/json.js'
import { canonicalJson } from '../common/json.js'

/** A call that waits for a person. It is plain JSON, so it can be stored. */
export interface ApprovalRequest {
  /** Stands for this call, of this tool, with these arguments. */
  id: string
  callId: string
  tool: string
  /** As the tool will get them, but that an integer past 2^53 is a string of digits. */
  arguments: JsonObject
}

export interface ApprovalAnswer {
  approved: boolean
  /** Why not, for the model. */
  reason?: string
}

export interface ApprovalDecision extends ApprovalAnswer {
  /** The request's `id`. */
  id: string
}

type Answer = boolean | ApprovalAnswer | undefined

/** Two ways to answer for a call. One that neither answers stays pending. */
export interface ApprovalOptions {
  /** Answers to earlier requests. Default: none. */
  decisions?: readonly ApprovalDecision[]
  /** Asks someone now. It may throw a `ToolError` to say why it cannot. Default: nobody is asked. */
  approve?: (request: ApprovalRequest) => Answer | Promise<Answer>
}

export function approvalRequest(callId: string, tool: string, args: JsonObject): ApprovalRequest {
  const id = textId(canonicalJson([callId, tool, args]))
  return { id, callId, tool, arguments: structuredClone(args) }
}

export async function answerTo(
  request: ApprovalRequest,
  { decisions = [], approve }: ApprovalOptions,
): Promise<ApprovalAnswer | undefined> {
  const answer = decisions.findLast(({ id }) => id === request.id) ?? (await approve?.(request))
  return typeof answer === 'boolean' ? { approved: answer } : answer
}
