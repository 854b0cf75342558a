import type { Held } from '../build/publish.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { RequestEntry } from '../http/observe.js'
import type { BuildReport } from '../snapshot/report.js'

export const METRIC_NAMESPACE = 'Toolsift'
export type MetricName = 'Degraded' | 'NoMatch' | 'Tools' | 'Embedded' | 'SourcesDown'

/** A log event has a size limit, and a catalog may have a warning for every tool. */
const WARNINGS_LOGGED = 20

/** Writes a JSON line for each event. CloudWatch reads the metrics out of it, with no call made. */
export function createLog(stack: string) {
  function write(fields: object, metrics?: Partial<Record<MetricName, number>>): void {
    const Metrics = Object.keys(metrics ?? {}).map((Name) => ({ Name, Unit: 'Count' }))
    const embedded = metrics && {
      ...metrics,
      Stack: stack,
      _aws: {
        Timestamp: Date.now(),
        CloudWatchMetrics: [{ Namespace: METRIC_NAMESPACE, Dimensions: [['Stack']], Metrics }],
      },
    }
    // Lambda puts a prefix on what `console` writes.
    process.stdout.write(`${JSON.stringify({ ...fields, ...embedded })}\n`)
  }

  return {
    request(entry: RequestEntry): void {
      write(entry, {
        // A long query is the caller's doing, and should raise no alarm.
        Degraded: entry.degraded?.some((reason) => reason !== 'query_cut') ? 1 : 0,
        NoMatch: entry.match === 'none' ? 1 : 0,
      })
    },
    build(report: BuildReport | Held) {
      if ('held' in report) return write(report)
      const { added, changed, removed, warnings, ...rest } = report
      const counts = { added: added.length, changed: changed.length, removed: removed.length }
      write(
        { ...rest, ...counts, warnings: warnings.slice(0, WARNINGS_LOGGED) },
        {
          Tools: report.tools,
          Embedded: report.embedded,
          SourcesDown: report.sources.filter(({ state }) => state === 'down').length,
        },
      )
    },
    error(error: unknown): void {
      const unforeseen = error instanceof Error && !(error instanceof ToolsiftError)
      write({
        level: 'error',
        message: messageOf(error),
        stack: unforeseen ? error.stack : undefined,
      })
    },
  }
}
