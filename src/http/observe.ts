import { type Span, SpanStatusCode, trace } from '@opentelemetry/api'
import type { MiddlewareHandler } from 'hono'
import { routePath } from 'hono/route'
import type { Caller } from '../access/caller.js'
import type { Degraded } from '../common/errors.js'
import type { Phase, Stopwatch } from '../common/reporting.js'
import type { SearchReply } from '../schema/replies.js'

/** One request, for a log or for metrics. */
export interface RequestEntry {
  id: string
  method: string
  /** The route's pattern, never the path as sent. */
  route: string
  status: number
  /** The code of a failure. */
  error?: string
  keyId?: string
  snapshot?: string
  match?: SearchReply['match']
  /** The names that a search or load returned. */
  tools?: string[]
  degraded?: Degraded[]
  /** Only with `logQueries`. */
  query?: string | string[]
  /** In milliseconds. */
  timings: Partial<Record<Phase, number>> & { total: number }
}

export interface ObserveOptions {
  /** Hears of every request once it has been answered. */
  onRequest?: (entry: RequestEntry) => void
  /** Puts the query's text in each entry. Default: false. */
  logQueries?: boolean
}

export type AppEnv = {
  Variables: {
    /** Undefined stands for the service's own default caller. */
    caller: Caller | undefined
    stopwatch: Stopwatch
    /** What a route adds to the request's log entry. */
    outcome: Pick<RequestEntry, 'error' | 'snapshot' | 'match' | 'tools' | 'degraded' | 'query'>
  }
}

const SAFE_ID = /^[\w=+/.:-]{1,128}$/
const tracer = trace.getTracer('toolsift')

/** Gives each request an id, a span, a `Server-Timing` header and a log entry. */
export function observe({ onRequest, logQueries }: ObserveOptions): MiddlewareHandler<AppEnv> {
  return (c, next) =>
    inSpan('toolsift.request', async (span) => {
      const startedAt = performance.now()
      const phases: Partial<Record<Phase, number>> = {}
      const stopwatch: Stopwatch = (phase, work) =>
        inSpan(`toolsift.${phase}`, async () => {
          const phaseStartedAt = performance.now()
          try {
            return await work()
          } finally {
            phases[phase] = since(phaseStartedAt)
          }
        })
      const sentId = c.req.header('x-request-id') ?? ''
      const id = SAFE_ID.test(sentId) ? sentId : crypto.randomUUID()
      c.set('stopwatch', stopwatch)
      c.set('outcome', {})
      await next()

      const { query, ...outcome } = c.get('outcome')
      const { status, headers } = c.res
      const timings = { ...phases, total: since(startedAt) }
      const entry = {
        id,
        method: c.req.method,
        route: routePath(c, -1),
        status,
        keyId: c.get('caller')?.id,
        ...outcome,
        timings,
      }
      headers.set('X-Request-Id', id)
      headers.set(
        'Server-Timing',
        Object.entries(timings)
          .map(([name, ms]) => `${name};dur=${ms}`)
          .join(', '),
      )
      describe(span, entry)
      onRequest?.(logQueries ? { ...entry, query } : entry)
    })
}

function inSpan<Result>(name: string, work: (span: Span) => Promise<Result>): Promise<Result> {
  return tracer.startActiveSpan(name, (span) => work(span).finally(() => span.end()))
}

function describe(
  span: Span,
  { id, method, route, status, error, snapshot, match, degraded }: RequestEntry,
): void {
  if (status >= 500) span.setStatus({ code: SpanStatusCode.ERROR })
  span.updateName(`${method} ${route}`).setAttributes({
    'http.request.method': method,
    'http.route': route,
    'http.response.status_code': status,
    'error.type': error,
    'toolsift.request_id': id,
    'toolsift.snapshot': snapshot,
    'toolsift.match': match,
    'toolsift.degraded': degraded,
  })
}

function since(startedAt: number): number {
  return Math.round((performance.now() - startedAt) * 100) / 100
}
