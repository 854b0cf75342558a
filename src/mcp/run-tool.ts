import type { CallToolResult } from '@modelcontextprotocol/server'
import type { Caller } from '../access/caller.js'
import { approvesItself, hasRole, narrowed } from '../access/caller.js'
import type { ApprovalRequest } from '../call/approval.js'
import { createCallPath } from '../call/call-path.js'
import type { Outcome } from '../call/outcome.js'
import { Refusal, SourceFailure, ToolError, toText } from '../call/outcome.js'
import type { RunnableTool } from '../call/runnable.js'
import type { Audit, AuditEvent } from '../common/audit.js'
import { endsWithin, untilAborted } from '../common/deadline.js'
import { mapLeaves } from '../common/json.js'
import { printsAsNumber } from '../common/large-integers.js'
import { finishBeforeExit } from '../common/shutdown.js'
import type { AccessRequest } from '../schema/requests.js'
import type { HttpReply } from '../sources/http/call.js'
import { isReadOnly, needsApproval } from '../tool/tool.js'
import { errorResult, textResult } from './server.js'

export interface RunToolOptions {
  /** The tool, if this caller may see it now. It may throw a `ToolError`. */
  find(name: string, caller: Caller, request?: AccessRequest): Promise<RunnableTool | undefined>
  /** For a tool's run. Default: 60,000. */
  timeoutMs?: number
  /** When the request in hand must have been answered, by `Date.now()`. Default: there is no such time. */
  endsAt?(): number
  onError(error: unknown): void
}

/** A call that reached a gateway, over MCP or HTTP. */
export interface GatewayCall {
  name: string
  /** A large integer in them is a bigint. */
  arguments: unknown
  caller: Caller
  access?: AccessRequest
  /** Says how to run a tool that is not read-only, which is then refused. */
  ifNotReadOnly?: string
  /** A person's answer to this very request, if the call carries one. */
  answer?(request: ApprovalRequest): Promise<boolean | undefined>
  /** The client took the tool for one that needs no approval. Its grant then does not count, and no host has confirmed. */
  isUnapproved?: boolean
  /** Whether a person can be asked. */
  canAsk?: boolean
  signal?: AbortSignal
  audit: Audit
}

/** Takes a call down the call path under the gateway's policy, and audits it. A large integer in the result is a bigint. */
export async function runTool(
  { find, timeoutMs, endsAt, onError }: RunToolOptions,
  {
    name,
    caller,
    access,
    ifNotReadOnly,
    answer,
    canAsk,
    isUnapproved,
    signal,
    audit,
    ...given
  }: GatewayCall,
): Promise<Outcome<CallToolResult>> {
  const startedAt = performance.now()
  let tool: RunnableTool | undefined
  let approved: AuditEvent['approved']

  const stop = new AbortController()
  const cancel = () => stop.abort()
  if (signal?.aborted) cancel()
  signal?.addEventListener('abort', cancel, { once: true })

  /** With keys, only an admin reads why a source is down. */
  const withoutCause = (effect: string) => (error: unknown) => {
    if (stop.signal.aborted) throw new Refusal('cancelled', `The call was cancelled. ${effect}`)
    if (!(error instanceof SourceFailure && error.isInternal) || !caller.id) throw error
    onError(error.message)
    if (hasRole(caller, 'admin')) throw error
    throw new ToolError(
      `The source "${error.source}" is down. ${effect} An administrator can find the cause in the log.`,
    )
  }

  async function findInTime(): Promise<RunnableTool | undefined> {
    const finding = untilAborted(find(name, caller, access), stop.signal).catch(
      withoutCause('The call was not sent.'),
    )
    if (!endsAt || (await endsWithin(endsAt() - Date.now(), finding))) return finding
    throw new Refusal(
      'timeout',
      'The tool’s source did not answer in time, so the call was not sent.',
    )
  }

  const path = createCallPath({
    services: {},
    onError,
    timeoutMs,
    async find() {
      const found = await findInTime()
      if (!found) return undefined
      tool = found
      if (ifNotReadOnly && !isReadOnly(found))
        throw new ToolError(`${found.name} is not marked read-only. ${ifNotReadOnly}`)
      return {
        ...found,
        approval: needsApproval(found, { hostConfirms: !isUnapproved }),
        get timeoutMs() {
          return endsAt && Math.max(1, endsAt() - Date.now())
        },
        async run(input, context) {
          approved ??= 'not_needed'
          return Promise.resolve(found.run(input, context)).catch(
            withoutCause('The call may have taken effect.'),
          )
        },
      }
    },
    serialise: (result, { http }) =>
      http ? resultOf(result as HttpReply) : (result as CallToolResult),
  })

  async function approve(request: ApprovalRequest): Promise<boolean | undefined> {
    const isGranted = !isUnapproved && approvesItself(caller, tool!)
    const isApproved = isGranted || (await answer?.(request))
    if (isApproved) approved = isGranted ? 'grant' : 'person'
    return isApproved
  }

  const args = mapLeaves(given.arguments, asSent)
  const options = {
    caller: narrowed(caller, access?.scopes),
    attributes: access?.attributes,
    signal: stop.signal,
    approve,
  }
  const outcome = await finishBeforeExit(
    path.call({ id: crypto.randomUUID(), name, arguments: args }, options),
    cancel,
  )
  const { onBehalfOf } = caller
  const about = { tool: tool?.name ?? name, approved, onBehalfOf, arguments: given.arguments }
  audit({ action: 'call', outcome: nameOf(outcome, canAsk), ...about }, startedAt)
  return outcome
}

/** The log tells a tool's own error from a call that toolsift or the source could not make. */
function nameOf(outcome: Outcome<CallToolResult>, canAsk = false): string {
  if (outcome.status === 'pending') return canAsk ? 'asked' : 'approval_required'
  if (outcome.status === 'done') return outcome.output.isError ? 'tool_error' : 'done'
  return outcome.code === 'tool_error' ? 'failed' : outcome.code
}

/**
 * Most clients read the model's arguments with a parser that rounds. Digits that may be such a
 * parser's become a number again, which the call path refuses.
 */
const asSent = (leaf: unknown) =>
  typeof leaf === 'bigint' && printsAsNumber(leaf) ? Number(leaf) : leaf

const DATA_URL = /^data:(([a-z]+)\/[\w.+-]+)[^,]*;base64,([\w+/=]*)$/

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
