import type { Degraded } from './errors.js'
import { canonicalJson } from './json.js'
/** One search, load or call. */
export interface AuditEvent {
  action: 'search' | 'load' | 'call'
  /** `done`; `tool_error` if the tool itself reported one; `asked` while a person is; or why it failed. */
  outcome: string
  snapshot?: string
  match?: 'strong' | 'weak' | 'none'
  /** The names that a search or load returned. */
  tools?: string[]
  degraded?: Degraded[]
  /** Only with `logQueries`. */
  query?: string | string[]
  /** The tool that a call named. */
  tool?: string
  /** How a call was let through: it needed no approval, a person gave it, or the caller's `approve` covers it. */
  approved?: 'not_needed' | 'person' | 'grant'
  onBehalfOf?: string
  /** Only with `logArguments`. */
  arguments?: unknown
}

/** Hears of an event once it has ended. @param startedAt From `performance.now()`. */
export type Audit = (event: AuditEvent, startedAt: number) => void

export interface AuditOptions {
  /** Puts the query's text in each entry. Default: false. */
  logQueries?: boolean
  /** Puts each call's arguments in its entry. Default: false. */
  logArguments?: boolean
}

/** A log event has a size limit. */
const LONGEST_ARGUMENTS = 16_000
/** No tool's name is longer, but a caller may send anything as one. */
const LONGEST_NAME = 64

/** An event without what users typed, unless the options ask for it. */
export function forLog<Event extends Partial<AuditEvent>>(
  { query, arguments: args, ...event }: Event,
  { logQueries, logArguments }: AuditOptions,
) {
  const json = logArguments && args !== undefined ? canonicalJson(args) : undefined
  return {
    ...event,
    ...(event.tool && { tool: event.tool.slice(0, LONGEST_NAME) }),
    ...(logQueries && { query }),
    ...(json && {
      arguments:
        json.length > LONGEST_ARGUMENTS ? `${json.slice(0, LONGEST_ARGUMENTS)}…` : JSON.parse(json),
    }),
  }
}

/** What the log keeps of a search's or a load's reply. */
export function eventOf(
  {
    snapshot,
    degraded,
    match,
    tools,
  }: Pick<AuditEvent, 'snapshot' | 'degraded' | 'match'> & { tools: { name: string }[] },
  query?: string | string[],
): AuditEvent {
  const action = match ? 'search' : 'load'
  return {
    action,
    outcome: 'done',
    snapshot,
    match,
    tools: tools.map(({ name }) => name),
    degraded,
    query,
  }
}

/** In milliseconds, to a hundredth. */
export const since = (startedAt: number) => Math.round((performance.now() - startedAt) * 100) / 100
