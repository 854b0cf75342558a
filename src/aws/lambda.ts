import { createRequire } from 'node:module'
import type { Held } from '../build/publish.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { RequestEntry } from '../http/observe.js'
import type { BuildReport } from '../schema/replies.js'
import { createUpstashStore } from '../store/upstash-store.js'
import { lambdaAws } from './client.js'
import { readUpstashAccess } from './secrets.js'
import type { MetricName } from './settings.js'
import {
  type FunctionSettings,
  METRIC_NAMESPACE,
  MODEL_PACKAGE,
  SETTINGS_VARIABLE,
} from './settings.js'

/** What each function finds around it in Lambda. */
export function lambdaEnvironment<Settings extends FunctionSettings>() {
  const settings: Settings = JSON.parse(process.env[SETTINGS_VARIABLE]!)
  const aws = lambdaAws()
  return {
    settings,
    aws,
    log: createLog(settings.stack),
    /** `require` finds the layer, through NODE_PATH. */
    model: createRequire(import.meta.url).resolve(`${MODEL_PACKAGE}/manifest.json`),
    openStore: async (through = aws) =>
      createUpstashStore(await readUpstashAccess(through, settings)),
  }
}

/** A log event has a size limit, and a catalog may have a warning for every tool. */
const WARNINGS_LOGGED = 20

/** Writes a JSON line for each event. CloudWatch reads the metrics out of it, with no call made. */
function createLog(stack: string) {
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
      if (entry.action === 'call') {
        const hasFailed = ['failed', 'timeout', 'internal'].includes(entry.outcome!)
        write(entry, { Calls: 1, CallsFailed: Number(hasFailed) })
        return
      }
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
    advice: (message: string) => write({ level: 'warn', message }),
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
