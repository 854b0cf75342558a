import { SpanStatusCode, trace } from '@opentelemetry/api'
import { ANONYMOUS, type Attributes, type Caller } from '../access/caller.js'
import type { Deadline } from '../common/deadline.js'
import { TimeoutError, withDeadline } from '../common/deadline.js'
import type { JsonObject } from '../common/json.js'
import { canonicalJson } from '../common/json.js'
import type { NamedTool } from '../tool/tool.js'
import { type ApprovalOptions, answerTo, approvalRequest } from './approval.js'
import { checkArguments, readArguments } from './arguments.js'
import type { FailureCode } from './outcome.js'
import {
  type Finished,
  failureOf,
  type Outcome,
  type Pending,
  Refusal,
  unavailable,
} from './outcome.js'
import type { RunnableTool, ToolContext } from './runnable.js'

/** No tool has a longer name, and a model's slip should not flood a log. */
const NAME_SHOWN = 64

/** A call as a model makes it. */
export interface ToolCall {
  id: string
  name: string
  /** An object, or its JSON. */
  arguments?: unknown
}

/** A call as middleware sees it: allowed, valid and, where needed, approved. */
export interface Call<Services = unknown> extends ToolContext<Services> {
  tool: NamedTool
  /** Plain JSON: an integer past 2^53 is a string of digits. */
  arguments: JsonObject
}

/**
 * Wraps every run. It may pass `next` other `arguments`, change the result, answer without calling
 * `next`, or throw a `ToolError` to block the call.
 */
export type Middleware<Services = unknown> = (
  call: Call<Services>,
  next: (changed?: Pick<Call, 'arguments'>) => Promise<unknown>,
) => unknown

export interface CallPathOptions<Services, Output> {
  /** The access step: the tool if this caller may run it now. It may throw a `ToolError`. */
  find(
    name: string,
    context: ToolContext<Services>,
  ): RunnableTool<Services> | undefined | Promise<RunnableTool<Services> | undefined>
  /** The last step: `toText` for a model, or the result itself to pass it through whole. */
  serialise(result: unknown, tool: RunnableTool<Services>): Output
  services: Services
  /** The first is outermost. Default: none. */
  middleware?: readonly Middleware<Services>[]
  /** For middleware and run together; waiting for approval does not count. Default: 60,000. */
  timeoutMs?: number
  /** Hears of each error that the model is not shown. */
  onError: (error: unknown, call: ToolCall) => void
}

export interface CallOptions extends ApprovalOptions {
  /** Default: a caller with no scopes. */
  caller?: Caller
  attributes?: Attributes
  signal?: AbortSignal
}

/** A call that waits for nobody. If it was refused, `finish` gives the failure. */
export interface Ready<Output> {
  status: 'ready'
  finish(): Promise<Finished<Output>>
}

/** Neither method throws: whatever goes wrong becomes a failure that the model can read. */
export interface CallPath<Output> {
  /** Access, argument validation, approval, middleware, run, serialise. */
  call(call: ToolCall, options?: CallOptions): Promise<Outcome<Output>>
  /** The first three steps alone, so that a batch can pause before any of it has run. */
  admit(call: ToolCall, options?: CallOptions): Promise<Ready<Output> | Pending>
}

/** The one way in which a tool runs, whoever asks. */
export function createCallPath<Services, Output>({
  find,
  serialise,
  services,
  middleware = [],
  timeoutMs = 60_000,
  onError,
}: CallPathOptions<Services, Output>): CallPath<Output> {
  async function admit(
    call: ToolCall,
    options: CallOptions = {},
  ): Promise<Ready<Output> | Pending> {
    const { caller = ANONYMOUS, attributes = {}, signal = new AbortController().signal } = options
    const context = { services, signal, caller, attributes, callId: call.id }
    const name = call.name.slice(0, NAME_SHOWN)
    const ready = (work: () => Promise<Output>, description?: string): Ready<Output> => ({
      status: 'ready',
      finish: () =>
        inToolSpan({ id: call.id, name, description }, () =>
          work().then(
            (output) => ({ status: 'done', output }),
            (error) => failureOf(error, name, (cause) => onError(cause, call)),
          ),
        ),
    })

    try {
      const tool = await find(call.name, context)
      if (!tool) throw unavailable(name)
      const { args, input } = await checkArguments(tool, readArguments(name, call.arguments))
      if (await mustAsk(tool, input, context)) {
        const request = approvalRequest(call.id, tool.name, args)
        const answer = await answerTo(request, options)
        if (!answer) return { status: 'pending', request }
        if (answer.approved !== true) throw rejection(name, answer.reason)
      }
      const work = (signal: AbortSignal) =>
        runThrough(middleware, tool, input, { ...context, signal, tool, arguments: args })
      const deadline = { timeoutMs: tool.timeoutMs ?? timeoutMs, signal }
      return ready(
        async () => serialise(await runInTime(name, deadline, work), tool),
        tool.description,
      )
    } catch (error) {
      return ready(() => Promise.reject(error))
    }
  }

  return {
    admit,
    async call(call, options) {
      const admitted = await admit(call, options)
      return admitted.status === 'ready' ? admitted.finish() : admitted
    },
  }
}

function runThrough<Services>(
  middleware: readonly Middleware<Services>[],
  tool: RunnableTool<Services>,
  admittedInput: unknown,
  call: Call<Services>,
): Promise<unknown> {
  const { tool: _, arguments: admitted, ...context } = call
  const admittedJson = canonicalJson(admitted)

  async function step(depth: number, args: JsonObject): Promise<unknown> {
    const wrap = middleware[depth]
    if (wrap) {
      const seen = { ...call, arguments: args }
      return wrap(seen, (changed = seen) => step(depth + 1, changed.arguments))
    }
    const changed = canonicalJson(args) !== admittedJson
    const { input } = changed
      ? await checkArguments(tool, readArguments(tool.name, args))
      : { input: admittedInput }
    if (changed && (await mustAsk(tool, input, context))) {
      throw new Error('Middleware changed the arguments to ones that nobody has approved.')
    }
    context.signal.throwIfAborted()
    return tool.run(input, context)
  }
  return step(0, admitted)
}

async function mustAsk<Services>(
  tool: RunnableTool<Services>,
  input: unknown,
  context: ToolContext<Services>,
): Promise<boolean> {
  // A function that forgets to answer must not wave the call through.
  return tool.needsApproval
    ? (await tool.needsApproval(input, context)) !== false
    : tool.approval === true
}

/** Turns a timeout or a cancellation into a failure that the model can read. */
async function runInTime<T>(
  name: string,
  deadline: Required<Deadline>,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { signal, timeoutMs } = deadline
  if (signal.aborted) throw new Refusal('cancelled', `The call was cancelled before ${name} ran.`)
  const stopped = (code: FailureCode, what: string) =>
    new Refusal(code, `${name} ${what}. It may still have taken effect.`)
  return withDeadline(deadline, work).catch((error: unknown) => {
    if (signal.aborted) throw stopped('cancelled', 'was cancelled')
    if (error instanceof TimeoutError)
      throw stopped('timeout', `did not answer within ${Math.round(timeoutMs / 10) / 100} s`)
    throw error
  })
}

function rejection(name: string, reason: string | undefined): Refusal {
  const why = reason ? ` Their reason: ${reason}` : ''
  return new Refusal(
    'rejected',
    `The user did not approve this call, so ${name} did not run. Do not repeat it unasked.${why}`,
  )
}

/**
 * Runs a call in a span, named as OpenTelemetry's GenAI conventions ask. Arguments and results
 * stay out of it, since they may be private.
 */
function inToolSpan<Output>(
  { id, name, description }: { id: string; name: string; description?: string },
  work: () => Promise<Finished<Output>>,
): Promise<Finished<Output>> {
  const attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': name,
    'gen_ai.tool.call.id': id,
    'gen_ai.tool.type': 'function',
    'gen_ai.tool.description': description,
  }
  return trace
    .getTracer('toolsift')
    .startActiveSpan(`execute_tool ${name}`, { attributes }, async (span) => {
      try {
        const finished = await work()
        if (finished.status === 'failed') {
          span.setAttribute('error.type', finished.code).setStatus({ code: SpanStatusCode.ERROR })
        }
        return finished
      } finally {
        span.end()
      }
    })
}
