import { inParallel } from '../common/parallel.js'
import { pointerName, SNAPSHOTS, saveSnapshot, snapshotFolder } from '../snapshot/chunks.js'
import { movePointer } from '../state/pointer.js'
import { type Pointer, type Publication, readRecord } from '../state/record.js'
import type { Store } from '../store/store.js'
import type { Compiled } from './compile.js'

/** Chunks this fresh may belong to a build that has yet to move its pointer. */
const SPARE_MS = 60 * 60 * 1000

export interface CommitOptions {
  model: string
  /** The pointer as it was before the catalog was read. */
  seen: Pointer | undefined
  details: Pick<Publication, 'tools' | 'inputs'>
}

/** Writes the chunks, then moves the pointer. False if another build moved it first. */
export async function commit(
  store: Store,
  { id, bytes }: Compiled,
  { model, seen, details }: CommitOptions,
): Promise<boolean> {
  await saveSnapshot(store, id, bytes)
  const publication = { id, bytes: bytes.length, ...details, publishedAt: new Date().toISOString() }
  const moved = await movePointer(store, pointerName(model), seen, publication)
  if (moved) await collect(store)
  return moved
}

/** Removes the snapshots that no pointer of any model or format still lists. */
async function collect(store: Store): Promise<void> {
  const keys = await store.list(SNAPSHOTS)
  const record = await readRecord(store)
  if (!record) return
  const kept = Object.values(record.pointers).flatMap(({ history }) =>
    history.map(({ id }) => snapshotFolder(id)),
  )
  const unused = keys.filter((key) => !kept.some((folder) => key.startsWith(folder)))
  await inParallel(unused, (key) => store.remove(key, { spareMs: SPARE_MS }))
}
