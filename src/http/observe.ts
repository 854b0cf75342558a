import { type Span, SpanStatusCode, trace } from '@opentelemetry/api'
import type { MiddlewareHandler } from 'hono'
import { routePath } from 'hono/route'
import type { Caller } from '../access/caller.js'
import type { Audit, AuditEvent, AuditOptions } from '../common/audit.js'
import { forLog, since } from '../common/audit.js'
import type { Phase, Stopwatch } from '../common/reporting.js'

/** One request, or one search or call within an MCP request, for a log or for metrics. */
export interface RequestEntry extends Partial<AuditEvent> {
  id: string
  /** When it ended, in ISO 8601. */
  at: string
  method: string
  /** The route's pattern, never the path as sent. */
  route: string
  status: number
  /** The code of a failure. */
  error?: string
  /** The key's id or the token's subject. */
  keyId?: string
  /** In milliseconds. */
  timings: Partial<Record<Phase, number>> & { total: number }
}

export interface ObserveOptions extends AuditOptions {
  /** Hears of every request once it has been answered. */
  onRequest?: (entry: RequestEntry) => void
}

export type AppEnv = {
  Variables: {
    /** Undefined stands for the service's own default caller. */
    caller: Caller | undefined
    stopwatch: Stopwatch
    /** What a route adds to the request's log entry. */
    outcome: Partial<AuditEvent> & Pick<RequestEntry, 'error' | 'keyId'>
    /** Gives a search or call an entry of its own, in place of the request's. It may end after the reply has begun. */
    auditApart(): Audit
  }
}

const SAFE_ID = /^[\w=+/.:-]{1,128}$/
const tracer = trace.getTracer('toolsift')

/** Gives each request an id, a span, a `Server-Timing` header and a log entry. */
export function observe({ onRequest, ...options }: ObserveOptions): MiddlewareHandler<AppEnv> {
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
      const about = (status: number) => ({
        id,
        at: new Date().toISOString(),
        method: c.req.method,
        route: routePath(c, -1),
        status,
        keyId: c.get('caller')?.id,
      })
      let isAuditedApart = false
      c.set('auditApart', () => {
        isAuditedApart = true
        return (event, from) =>
          onRequest?.({ ...about(200), ...forLog(event, options), timings: { total: since(from) } })
      })
      await next()

      const { status, headers } = c.res
      const timings = { ...phases, total: since(startedAt) }
      const entry = { ...about(status), ...forLog(c.get('outcome'), options), timings }
      headers.set('X-Request-Id', id)
      headers.set(
        'Server-Timing',
        Object.entries(timings)
          .map(([name, ms]) => `${name};dur=${ms}`)
          .join(', '),
      )
      describe(span, entry)
      if (!isAuditedApart || status !== 200) onRequest?.(entry)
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
