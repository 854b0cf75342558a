import type { ApprovalRequest } from './approval.js'

/** A failure whose message is written for the model. The model reads no other error's text. */
export class ToolError extends Error {
  override readonly name = 'ToolError'
}

export type FailureCode =
  /** The tool is missing or hidden, which look alike. */
  | 'unavailable'
  | 'invalid_arguments'
  | 'rejected'
  | 'timeout'
  | 'cancelled'
  /** A `ToolError` was thrown. */
  | 'tool_error'
  /** Any other error was thrown. It went to the log. */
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

/** What the server itself answered, and toolsift's own reasons to try again, tell nothing of how a source is set up. */
const ANYONE_MAY_READ = /^(it answered with an error|the tool has just changed|all \d+ server)/

/** A source could not be reached, or refused a request. */
export class SourceFailure extends ToolError {
  /** Whether the cause may name addresses, variables or files, which only an admin should read. */
  readonly isInternal: boolean

  constructor(
    readonly source: string,
    cause: string,
  ) {
    super(`The source "${source}" failed: ${cause}`)
    this.isInternal = !ANYONE_MAY_READ.test(cause)
  }
}

export const ambiguity = (name: string, candidates: readonly string[]) =>
  `Several tools are called ${name}. Give one of these names: ${candidates.join(', ')}.`

/** A hidden tool and a missing one get the same refusal. */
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

/** About 12,000 tokens: room for a long page, while one result cannot fill the context. */
const MAX_RESULT_CHARACTERS = 50_000

/** A result as a model reads it: a string as it is, anything else as JSON. */
export function toText(result: unknown, maxCharacters = MAX_RESULT_CHARACTERS): string {
  const text = typeof result === 'string' ? result : JSON.stringify(result ?? undefined, plain)
  if (!text?.trim()) return 'The tool ran, and returned nothing.'
  if (text.length <= maxCharacters) return text
  // Providers refuse half of a surrogate pair.
  const kept = text.slice(0, maxCharacters).replace(/[\ud800-\udbff]$/, '')
  return `${kept}\n\n[Cut: these are the first ${kept.length} of ${text.length} characters. Ask for less to see the rest.]`
}

/** JSON would throw on a bigint, and write a Map or Set as `{}`. */
function plain(_: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value)
  if (value instanceof Map) return Object.fromEntries(value)
  return value instanceof Set ? [...value] : value
}

const FAULTS_SHOWN = 8
const FAULT_LENGTH = 400

export function badArguments(name: string, faults: readonly string[]): Refusal {
  const lines = faults.slice(0, FAULTS_SHOWN).map((fault) => `- ${fault.slice(0, FAULT_LENGTH)}`)
  return new Refusal(
    'invalid_arguments',
    [`The arguments for ${name} are not valid. Correct them and call it again.`, ...lines].join(
      '\n',
    ),
  )
}
