import type { ApprovalRequest } from './approval.js'
import { ToolError } from './tool-error.js'

export type FailureCode =
  /** The tool is missing or hidden, which look alike. */
  | 'unavailable'
  | 'invalid_arguments'
  | 'rejected'
  | 'timeout'
  | 'cancelled'
  /** A `ToolError` was thrown. */
  | 'tool_error'
  /** Anything else was thrown, and went to the log. */
  | 'internal'

/** `message` is fit for the model to read. */
export interface Failure {
  status: 'failed'
  code: FailureCode
  message: string
}

export type Finished<Output> = { status: 'done'; output: Output } | Failure

export interface Pending {
  status: 'pending'
  request: ApprovalRequest
}

export type Outcome<Output> = Finished<Output> | Pending

/** The call path's own reason to stop a call. */
export class Refusal extends ToolError {
  constructor(
    readonly code: FailureCode,
    message: string,
  ) {
    super(message)
  }
}

/** The same for a hidden tool as for a missing one. */
export function unavailable(name: string): Refusal {
  return new Refusal('unavailable', `No tool named ${name} is available.`)
}

/** What the model is told of an error. Any other than a `ToolError` may hold secrets. */
export function failureOf(error: unknown, name: string, log: (error: unknown) => void): Failure {
  if (error instanceof ToolError) {
    const code = error instanceof Refusal ? error.code : 'tool_error'
    return { status: 'failed', code, message: error.message }
  }
  log(error)
  const message = `${name} failed with an internal error. Tell the user, or try another way.`
  return { status: 'failed', code: 'internal', message }
}
