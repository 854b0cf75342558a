import type { Store } from '../store/store.js'
import { type Pointer, type Publication, readRecord, updateRecord } from './record.js'

/** The current snapshot and the ones kept for a rollback. */
const SNAPSHOTS_KEPT = 5

export async function readPointer(store: Store, name: string): Promise<Pointer | undefined> {
  return (await readRecord(store))?.pointers[name]
}

/** Makes `publication` current, unless the pointer has moved since it was read as `seen`. */
export async function movePointer(
  store: Store,
  name: string,
  seen: Pointer | undefined,
  publication: Publication,
  { heldSince }: Pick<Pointer, 'heldSince'>,
): Promise<boolean> {
  const moved = await updateRecord(store, (record) => {
    const pointer = record.pointers[name]
    if (pointer?.generation !== seen?.generation) return undefined
    const earlier = pointer?.history.filter(({ id }) => id !== publication.id) ?? []
    const history = [publication, ...earlier].slice(0, SNAPSHOTS_KEPT)
    const generation = (pointer?.generation ?? 0) + 1
    return {
      ...record,
      pointers: { ...record.pointers, [name]: { ...pointer, generation, history, heldSince } },
    }
  })
  return moved !== undefined
}
