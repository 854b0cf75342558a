import * as z from 'zod'
import { inParallel } from '../common/async.js'
import { type Bytes, decodeJson, encodeJson } from '../common/bytes.js'
import { hasCode, messageOf, ToolsiftError } from '../common/errors.js'
import { validate } from '../common/validate.js'
import type { Store } from '../store/store.js'
import { compareAndSet } from '../store/store.js'

const RECORD_KEY = 'record'

/** Where each version of the keys and of the profiles is kept. */
export const DOCUMENTS = 'documents/'
/** Clean-up spares anything this new, since its writer may have yet to name it in the record. */
const SPARE_MS = 60 * 60 * 1000
/** A clean-up costs a store command for each key, so a run of writes shares one. */
const CLEAN_EVERY_MS = 10 * 60 * 1000

const HOW_TO_MEND =
  'Restore a backup with `toolsift import --replace FILE`. If you have none, `toolsift export FILE` first saves the keys and profiles that are left. Then build again.'

const contentId = z.string().regex(/^[0-9a-f]+$/)
const chunked = { id: contentId, bytes: z.int().positive() }

// These keep unknown fields, since two versions of the code may share one record.
const publication = z.looseObject({
  ...chunked,
  tools: z.int(),
  /** Every scope that its tools need, for when it is damaged. */
  scopes: z.array(z.string()).optional(),
  /** The live sources that its last build could not read. */
  down: z
    .array(
      z.looseObject({
        name: z.string(),
        problem: z.string().optional(),
        scopes: z.array(z.string()).optional(),
      }),
    )
    .optional(),
  /** Whether a config shaped it. */
  configured: z.boolean(),
  /** Live sources' last good tools, for the next build. */
  remembered: z.looseObject(chunked).optional(),
  /** Under a private pointer: identifies the catalog that was built. */
  inputs: z.string().optional(),
  /** The pointer's generation at the build. It orders snapshots even if builders' clocks differ. */
  generation: z.int(),
  publishedAt: z.string(),
  /** The snapshot that was being served until then, where a rollback goes. */
  replaced: contentId.optional(),
})

const pointer = z.looseObject({
  /** Goes up by one with each move of the pointer. */
  generation: z.int(),
  /** The current snapshot, then the others that are kept. */
  history: z.array(publication).min(1),
  /** The time of a deliberate build or rollback, which no catalog uploaded earlier may undo. */
  heldSince: z.string().optional(),
})

const recordSchema = z.looseObject({
  version: z.literal(1),
  pointers: z.record(z.string(), pointer),
  /** The current version of the keys and of the profiles. */
  documents: z.record(z.string(), contentId).optional(),
})

export type Publication = z.output<typeof publication>
export type Pointer = z.output<typeof pointer>
/** The one small value that says what is current in a store. */
export type StateRecord = z.output<typeof recordSchema>

export const emptyRecord = (): StateRecord => ({ version: 1, pointers: {} })

/** The record, or undefined if the store has none. */
export async function readRecord(store: Store): Promise<StateRecord | undefined> {
  return parseRecord(store, await store.get(RECORD_KEY))
}

/** Like `readRecord`, but it throws if the record has been lost: a new one would drop every key. */
export async function readRecordUnlessLost(store: Store): Promise<StateRecord | undefined> {
  const record = await readRecord(store)
  if (record || (await store.list(DOCUMENTS)).length === 0) return record
  // A first writer makes the record before its document, and may have done both just now.
  const since = await readRecord(store)
  if (since) return since
  const message = `The "${RECORD_KEY}" in ${store.location} is missing, though it still holds keys or profiles. ${HOW_TO_MEND}`
  throw new ToolsiftError('store_damaged', message)
}

/** Gives a store that has no record an empty one. */
export async function startRecord(store: Store): Promise<void> {
  await store.swap(RECORD_KEY, undefined, encodeJson(emptyRecord()))
}

/**
 * Now and then, removes what the record no longer names under a prefix. It follows a write that
 * has succeeded, so it never throws: it gives a warning, and the next clean-up does its work.
 */
export async function cleanUp(
  store: Store,
  prefix: string,
  namedBy: (record: StateRecord) => string[],
): Promise<string | undefined> {
  try {
    if ((await store.increment(`clean-ups/${prefix.slice(0, -1)}`, CLEAN_EVERY_MS)) > 1)
      return undefined
    const keys = await store.list(prefix)
    const record = await readRecord(store)
    const kept = record ? namedBy(record) : ['']
    const unused = keys.filter((key) => !kept.some((start) => key.startsWith(start)))
    await inParallel(unused, (key) => store.remove(key, { spareMs: SPARE_MS }))
    return undefined
  } catch (error) {
    return `Old data was not cleaned up: ${messageOf(error)}`
  }
}

/**
 * Applies `change` by compare-and-set, running it again if another writer got in first.
 * Returns the new record, or undefined if `change` did so to give up.
 */
export async function updateRecord(
  store: Store,
  change: (record: StateRecord) => StateRecord | undefined | Promise<StateRecord | undefined>,
): Promise<StateRecord | undefined> {
  let after: StateRecord | undefined
  await compareAndSet(store, RECORD_KEY, async (before) => {
    after = await change(parseRecord(store, before) ?? emptyRecord())
    return after && encodeJson(after)
  })
  return after
}

/** Removes a damaged record, for a caller that can make again all that it named. */
export async function readRecordOrReset(store: Store): Promise<StateRecord | undefined> {
  return readRecord(store).catch(async (error: unknown) => {
    if (!hasCode(error, 'store_damaged')) throw error
    await store.remove(RECORD_KEY)
    return undefined
  })
}

function parseRecord(store: Store, bytes: Bytes | undefined): StateRecord | undefined {
  if (!bytes) return undefined
  try {
    return validate(recordSchema, decodeJson(bytes), 'store_damaged')
  } catch (cause) {
    const message = `The "${RECORD_KEY}" in ${store.location} is damaged: ${messageOf(cause)}. ${HOW_TO_MEND}`
    throw new ToolsiftError('store_damaged', message, { cause })
  }
}

/** For whoever publishes to a store with no record, which may be new or may have been wiped. */
export const wasEmpty = ({ location }: Store) =>
  `${location} was empty, so it has no API keys. If it had some before, restore a backup with \`toolsift import\`.`
