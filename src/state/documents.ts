import type * as z from 'zod'
import { inParallel } from '../common/async.js'
import { decodeJson, encodeJson } from '../common/bytes.js'
import { hasCode, ToolsiftError } from '../common/errors.js'
import { contentId } from '../common/hash.js'
import { validate } from '../common/validate.js'
import type { Store } from '../store/store.js'
import type { RecordFollower } from './follow.js'
import { followLatest } from './follow.js'
import { readRecord, SPARE_MS, type StateRecord, updateRecord } from './record.js'

/** A list that admins edit. Each version is immutable, and the record names the current one. */
export interface ListDocument<Item> {
  name: string
  schema: z.ZodType<Item[]>
}

const DOCUMENTS = 'documents/'

export async function readDocument<Item>(
  store: Store,
  document: ListDocument<Item>,
): Promise<Item[]> {
  return loadVersion(store, document, (await readRecord(store))?.documents?.[document.name])
}

/** Edits by compare-and-set: `change` runs again on the newer list if another writer got in first. */
export async function updateDocument<Item>(
  store: Store,
  document: ListDocument<Item>,
  change: (items: Item[]) => Item[],
): Promise<void> {
  const updated = await updateRecord(store, async (record) => {
    const before = await loadVersion(store, document, record.documents?.[document.name])
    const after = change(before)
    // Saving the old version again keeps clean-up from taking it while instances still read it.
    if (before.length > 0) await saveVersion(store, before)
    return {
      ...record,
      documents: { ...record.documents, [document.name]: await saveVersion(store, after) },
    }
  })
  if (updated) await removeOldVersions(store, updated)
}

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

/** Sets the whole list without reading the old one, which may be damaged. */
export async function replaceDocument<Item>(
  store: Store,
  { name }: ListDocument<Item>,
  items: Item[],
): Promise<void> {
  const id = await saveVersion(store, items)
  await updateRecord(store, (record) => ({
    ...record,
    documents: { ...record.documents, [name]: id },
  }))
}

async function removeOldVersions(store: Store, { documents = {} }: StateRecord): Promise<void> {
  const kept = Object.values(documents).map((id) => DOCUMENTS + id)
  const unused = (await store.list(DOCUMENTS)).filter((key) => !kept.includes(key))
  await inParallel(unused, (key) => store.remove(key, { spareMs: SPARE_MS }))
}
