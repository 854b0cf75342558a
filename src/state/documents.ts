import type * as z from 'zod'
import { inParallel } from '../common/async.js'
import { decodeJson, encodeJson } from '../common/bytes.js'
import { hasCode, ToolsiftError, unlessDamaged } from '../common/errors.js'
import { contentId } from '../common/hash.js'
import { validate } from '../common/validate.js'
import type { Store } from '../store/store.js'
import type { RecordFollower } from './follow.js'
import { followLatest } from './follow.js'
import {
  cleanUp,
  DOCUMENTS,
  readRecord,
  readRecordUnlessLost,
  type StateRecord,
  startRecord,
  updateRecord,
} from './record.js'

/** A list that admins edit. Each version is immutable, and the record names the current one. */
export interface ListDocument<Item> {
  name: string
  schema: z.ZodType<Item[]>
}

export async function readDocument<Item>(
  store: Store,
  document: ListDocument<Item>,
): Promise<Item[]> {
  return loadVersion(
    store,
    document,
    (await readRecordUnlessLost(store))?.documents?.[document.name],
  )
}

/** Edits by compare-and-set: `change` runs again on the newer list if another writer got in first. */
export async function updateDocument<Item>(
  store: Store,
  document: ListDocument<Item>,
  change: (items: Item[]) => Item[],
): Promise<void> {
  if (!(await readRecordUnlessLost(store))) await startRecord(store)
  await updateRecord(store, async (record) => {
    const before = await loadVersion(store, document, record.documents?.[document.name])
    const after = change(before)
    // Saving the old version again keeps clean-up from taking it while instances still read it.
    if (before.length > 0) await saveVersion(store, before)
    return {
      ...record,
      documents: { ...record.documents, [document.name]: await saveVersion(store, after) },
    }
  })
  await cleanUp(store, DOCUMENTS, currentVersionsIn)
}

const currentVersionsIn = (record: StateRecord | undefined) =>
  Object.values(record?.documents ?? {}).map((id) => DOCUMENTS + id)

/** The document's current list, made into whatever `prepare` makes of it once for each version. */
export function followDocument<Item, Value>(
  follower: RecordFollower,
  document: ListDocument<Item>,
  prepare: (items: Item[]) => Value,
): () => Promise<Value> {
  const latest = followLatest<Value>(follower.now)
  return async () => {
    const { record, confirmedAt } = await follower.current()
    const id = record.documents?.[document.name]
    const load = async () => prepare(await loadVersion(follower.store, document, id))
    const { value, isCurrent, failure } = await latest({ id: id ?? '', confirmedAt, load })
    // The new list is lost for good, and the old one may grant too much, so refuse.
    if (!isCurrent && hasCode(failure, 'store_damaged')) throw failure
    if (!isCurrent) follower.markStale()
    return value
  }
}

async function loadVersion<Item>(
  store: Store,
  { name, schema }: ListDocument<Item>,
  id: string | undefined,
): Promise<Item[]> {
  if (!id) return []
  const place = `The ${name} in ${store.location} (${DOCUMENTS}${id})`
  const bytes = await store.get(DOCUMENTS + id)
  if (!bytes || (await contentId(bytes)) !== id) {
    const message = `${place} are ${bytes ? 'damaged' : 'missing'}. \`toolsift import --replace\` restores a backup.`
    throw new ToolsiftError('store_damaged', message)
  }
  return validate(schema, decodeJson(bytes), 'store_damaged', place)
}

async function saveVersion(store: Store, items: unknown[]): Promise<string> {
  const bytes = encodeJson(items)
  const id = await contentId(bytes)
  await store.put(DOCUMENTS + id, bytes)
  return id
}

/** Sets whole lists, by their documents' names, in one step. The old ones are not read, since they may be damaged. */
export async function replaceDocuments(
  store: Store,
  lists: Record<string, unknown[]>,
): Promise<void> {
  const earlier = await store.list(DOCUMENTS)
  await updateRecord(store, async (record) => {
    const documents = { ...record.documents }
    for (const [name, items] of Object.entries(lists))
      documents[name] = await saveVersion(store, items)
    return { ...record, documents }
  })
  // Should the record be lost, what was dropped here must not be found again.
  const kept = currentVersionsIn(await readRecord(store))
  await Promise.allSettled(
    earlier.filter((key) => !kept.includes(key)).map((key) => store.remove(key)),
  )
}

/** The items of every intact version that the store holds, current or not, for when the record is of no help. */
export async function readEveryVersion<Item>(
  store: Store,
  document: ListDocument<Item>,
): Promise<Item[]> {
  // A version of another document fails this one's schema.
  const versions = await inParallel(await store.list(DOCUMENTS), (key) =>
    unlessDamaged(loadVersion(store, document, key.slice(DOCUMENTS.length))),
  )
  return versions.flatMap((items) => items ?? [])
}

export async function hasDamagedVersion(store: Store): Promise<boolean> {
  const areIntact = await inParallel(await store.list(DOCUMENTS), async (key) => {
    const bytes = await unlessDamaged(store.get(key))
    return bytes !== undefined && DOCUMENTS + (await contentId(bytes)) === key
  })
  return areIntact.includes(false)
}
