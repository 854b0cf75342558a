import * as z from 'zod'
import { inParallel } from '../common/async.js'
import { type Bytes, decodeJson, encodeJson } from '../common/bytes.js'
import { ToolsiftError, unlessDamaged } from '../common/errors.js'
import { textId } from '../common/hash.js'
import { count } from '../common/reporting.js'
import type { ToolFeedback } from '../schema/replies.js'
import type { Store } from '../store/store.js'
import { compareAndSet } from '../store/store.js'

/** Callers are spread over this many tallies a tool, which bounds its size and keeps no caller's id. */
const TALLIES = 8
/** The most reports that one tally counts. Past it, a new report displaces a share of the old ones. */
const TALLY_COUNT = 25

export const usageSchema = z.looseObject({
  model: z.string(),
  tool: z.string(),
  /** Every report ever recorded, counted or displaced. */
  reports: z.int(),
  tallies: z
    .array(
      z.object({ slot: z.int(), count: z.int().min(1).max(TALLY_COUNT), sum: z.array(z.number()) }),
    )
    .max(TALLIES),
})

/** What is known of the queries that led to one tool: sums of their vectors, and never their text. */
export type Usage = z.output<typeof usageSchema>

const FEEDBACK = 'feedback/'
const folderOf = (model: string) => `${FEEDBACK}${textId(model)}/`
const keyOf = (model: string, tool: string) => folderOf(model) + textId(tool)

export interface UsageReport {
  model: string
  tool: string
  callerId: string | undefined
  /** The query's unit vector. */
  vector: Float32Array
}

/** Reports that wait for their turn to be written. All that come meanwhile go in the same write. */
const batches = new WeakMap<
  Store,
  Map<string, { reports: UsageReport[]; written: Promise<unknown> }>
>()

export async function recordUsage(store: Store, report: UsageReport): Promise<void> {
  const { model, tool } = report
  const key = keyOf(model, tool)
  if (!batches.has(store)) batches.set(store, new Map())
  const waiting = batches.get(store)!
  if (!waiting.has(key)) {
    const reports: UsageReport[] = []
    const close = () => waiting.get(key)?.reports === reports && waiting.delete(key)
    const written = compareAndSet(store, key, (bytes) => {
      close()
      const usage = parseUsage(bytes) ?? { model, tool, reports: 0, tallies: [] }
      return encodeJson(reports.reduce(withReport, usage))
    })
    waiting.set(key, { reports, written: written.finally(close) })
  }
  const { reports, written } = waiting.get(key)!
  reports.push(report)
  await written
}

function withReport(usage: Usage, { callerId = '', vector }: UsageReport): Usage {
  const slot = Number.parseInt(textId(callerId).slice(0, 4), 16) % TALLIES
  const { count = 0, sum = [] } = usage.tallies.find((tally) => tally.slot === slot) ?? {}
  const kept = count < TALLY_COUNT ? 1 : (count - 1) / count
  const tally = {
    slot,
    count: Math.min(TALLY_COUNT, count + 1),
    sum: Array.from(vector, (value, i) => Math.round((kept * (sum[i] ?? 0) + value) * 1e4) / 1e4),
  }
  const tallies = [...usage.tallies.filter((other) => other.slot !== slot), tally]
  return { ...usage, reports: usage.reports + 1, tallies: tallies.sort((a, b) => a.slot - b.slot) }
}

/**
 * One model's usage, or every model's, in a fixed order.
 *
 * @param warnings Gets a line if some was damaged and passed over.
 */
export async function readUsage(
  store: Store,
  model?: string,
  warnings: string[] = [],
): Promise<Usage[]> {
  const keys = (await store.list(model === undefined ? FEEDBACK : folderOf(model))).sort()
  const found = await inParallel(keys, async (key) =>
    parseUsage(await unlessDamaged(store.get(key))),
  )
  const usage = found.filter((one) => one !== undefined)
  if (usage.length < keys.length) {
    warnings.push(
      `The feedback on ${count(keys.length - usage.length, 'tool')} in ${store.location} is damaged, and was left out.`,
    )
  }
  return usage
}

/** Forgets one tool's usage, or all of a model's. False if there was none. */
async function resetUsage(store: Store, model: string, tool?: string): Promise<boolean> {
  const stored = await store.list(folderOf(model))
  const keys = stored.filter((key) => tool === undefined || key === keyOf(model, tool))
  await inParallel(keys, (key) => store.remove(key))
  return keys.length > 0
}

/** For each tool, keeps whichever has heard more reports: the store's usage or the backup's. */
export async function restoreUsage(
  store: Store,
  backup: readonly Usage[],
  { replace = false } = {},
): Promise<void> {
  await inParallel(backup, (usage) => {
    const key = keyOf(usage.model, usage.tool)
    return compareAndSet(store, key, (bytes) =>
      !replace && (parseUsage(bytes)?.reports ?? -1) >= usage.reports
        ? undefined
        : encodeJson(usage),
    )
  })
}

/** Undefined if it is damaged. Feedback only refines a ranking, so its loss stops nothing. */
function parseUsage(bytes: Bytes | undefined): Usage | undefined {
  try {
    return bytes && usageSchema.parse(decodeJson(bytes))
  } catch {
    return undefined
  }
}

/** The most reported tools first. */
export async function summariseFeedback(store: Store, model: string): Promise<ToolFeedback[]> {
  return (await readUsage(store, model))
    .map(({ tool, reports, tallies }) => ({
      name: tool,
      reports,
      counted: tallies.reduce((sum, { count }) => sum + count, 0),
    }))
    .sort((a, b) => b.reports - a.reports)
}

/** Forgets one tool's feedback, or with no tool, all of it. */
export async function forgetFeedback(store: Store, model: string, tool?: string): Promise<void> {
  if (!(await resetUsage(store, model, tool)) && tool !== undefined) {
    throw new ToolsiftError('not_found', `There is no feedback on ${JSON.stringify(tool)}.`)
  }
}
