import * as z from 'zod'
import { type Bytes, decodeJson, encodeJson } from '../common/bytes.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { textId } from '../common/hash.js'
import { inParallel } from '../common/parallel.js'
import { validate } from '../common/validate.js'
import type { Store } from '../store/store.js'
import { compareAndSet } from './compare-and-set.js'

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

export interface Report {
  model: string
  tool: string
  callerId: string | undefined
  /** The query's unit vector. */
  vector: Float32Array
}

export async function recordUsage(
  store: Store,
  { model, tool, callerId = '', vector }: Report,
): Promise<void> {
  const slot = Number.parseInt(textId(callerId).slice(0, 4), 16) % TALLIES
  const key = keyOf(model, tool)
  await compareAndSet(store, key, (bytes) => {
    const usage = bytes ? parseUsage(store, key, bytes) : { model, tool, reports: 0, tallies: [] }
    const { count = 0, sum = [] } = usage.tallies.find((tally) => tally.slot === slot) ?? {}
    const kept = count < TALLY_COUNT ? 1 : (count - 1) / count
    const tally = {
      slot,
      count: Math.min(TALLY_COUNT, count + 1),
      sum: Array.from(vector, (value, i) => Math.round((kept * (sum[i] ?? 0) + value) * 1e4) / 1e4),
    }
    const tallies = [...usage.tallies.filter((other) => other.slot !== slot), tally].sort(
      (a, b) => a.slot - b.slot,
    )
    return encodeJson({ ...usage, reports: usage.reports + 1, tallies })
  })
}

/** One model's usage, or every model's, in a fixed order. */
export async function readUsage(store: Store, model?: string): Promise<Usage[]> {
  const keys = (await store.list(model === undefined ? FEEDBACK : folderOf(model))).sort()
  const found = await inParallel(keys, async (key) => {
    const bytes = await store.get(key)
    return bytes ? [parseUsage(store, key, bytes)] : []
  })
  return found.flat()
}

/** Forgets one tool's usage, or all of a model's. False if there was none. */
export async function resetUsage(store: Store, model: string, tool?: string): Promise<boolean> {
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
      bytes && !replace && parseUsage(store, key, bytes).reports >= usage.reports
        ? undefined
        : encodeJson(usage),
    )
  })
}

function parseUsage(store: Store, key: string, bytes: Bytes): Usage {
  try {
    return validate(usageSchema, decodeJson(bytes), 'store_damaged')
  } catch (cause) {
    const message = `The feedback in ${store.location} (${key}) is damaged: ${messageOf(cause)}. Restore it with \`toolsift import --replace\`, or run \`toolsift feedback reset --all\`.`
    throw new ToolsiftError('store_damaged', message, { cause })
  }
}
