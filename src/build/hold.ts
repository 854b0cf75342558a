import type { Catalog } from '../catalog/catalog.js'
import { loadSnapshot } from '../snapshot/chunks.js'
import { allTools } from '../snapshot/open.js'
import type { Pointer } from '../state/record.js'
import type { Store } from '../store/store.js'
import { recall } from './commit.js'

type HeldPointer = Pointer & { heldSince: string }

/** The pointer, of any model, that a person last built or rolled back, if that came after the upload. */
export function newestHold(
  pointers: Record<string, Pointer>,
  uploadedAt: Date,
): HeldPointer | undefined {
  return Object.values(pointers)
    .filter(
      (pointer): pointer is HeldPointer =>
        pointer.heldSince !== undefined && new Date(pointer.heldSince) >= uploadedAt,
    )
    .sort((a, b) => Date.parse(b.heldSince) - Date.parse(a.heldSince))[0]
}

/** The catalog that a pointer serves, read back from its snapshot. */
export async function catalogOf(store: Store, pointer: Pointer): Promise<Catalog> {
  const current = pointer.history[0]!
  const snapshot = await loadSnapshot(store, current)
  return {
    tools: allTools(snapshot),
    profiles: new Map(snapshot.profiles),
    configured: current.configured,
    remembered: await recall(store, pointer),
    sources: [],
    warnings: [
      `Took the tools of snapshot ${current.id}, which is newer than the uploaded catalog.`,
    ],
    placeOf: (name) => name,
  }
}
