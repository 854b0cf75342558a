import type { MiddlewareHandler } from 'hono'
import { type Caller, hasRole, NOBODY, type Role } from '../access/caller.js'
import { ToolsiftError } from '../common/errors.js'
import type { Degraded, SearchReply } from '../search/reply.js'
import type { Stopwatch } from '../search/stopwatch.js'

/** What a route tells the request's log entry. */
export interface Outcome {
  error?: string
  snapshot?: string
  match?: SearchReply['match']
  tools?: string[]
  degraded?: Degraded[]
  query?: string | string[]
}

export type AppEnv = {
  Variables: {
    /** Undefined stands for the service's own default caller. */
    caller: Caller | undefined
    stopwatch: Stopwatch
    outcome: Outcome
  }
}

export function needsRole(role: Role): MiddlewareHandler<AppEnv> {
  return (c, next) => {
    if (hasRole(c.get('caller') ?? NOBODY, role)) return next()
    throw new ToolsiftError('forbidden', `This route needs the ${role} role.`)
  }
}
