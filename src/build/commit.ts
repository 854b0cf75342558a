import type { Catalog } from '../catalog/catalog.js'
import type { Bytes } from '../common/bytes.js'
import { unlessDamaged } from '../common/errors.js'
import { contentId } from '../common/hash.js'
import {
  finishDownload,
  pointerName,
  SNAPSHOTS,
  saveChunks,
  snapshotFolder,
  startDownload,
} from '../snapshot/chunks.js'
import { movePointer } from '../state/pointers.js'
import type { Pointer, StateRecord } from '../state/record.js'
import { cleanUp } from '../state/record.js'
import type { Store } from '../store/store.js'
import type { Compiled } from './compile.js'

export interface CommitOptions {
  model: string
  /** The pointer as it was before the catalog was read. */
  seen: Pointer | undefined
  catalog: Catalog
  /** Under a private pointer: identifies what was built. */
  inputs?: string
  /** Keeps catalogs uploaded before this time from being published. */
  heldSince?: string
}

/** Writes the chunks, then moves the pointer. False if another build moved it first. What fails after that joins the catalog's warnings. */
export async function commit(
  store: Store,
  { id, bytes }: Compiled,
  { model, seen, catalog, inputs, heldSince }: CommitOptions,
): Promise<boolean> {
  await saveChunks(store, id, bytes)
  const current = seen?.history[0]
  const { generation, publishedAt, replaced } =
    current?.id === id
      ? current
      : {
          generation: (seen?.generation ?? 0) + 1,
          publishedAt: new Date().toISOString(),
          replaced: current?.id,
        }
  const down = catalog.sources.filter(({ state }) => state === 'down')
  const publication = {
    id,
    bytes: bytes.length,
    tools: catalog.tools.length,
    scopes: [...new Set(catalog.tools.flatMap(({ scopes = [] }) => scopes))],
    down: down.length > 0 ? down : undefined,
    configured: catalog.configured,
    remembered: await saveListings(store, catalog),
    inputs,
    generation,
    publishedAt,
    replaced,
  }
  const moved = await movePointer(store, pointerName(model), seen, publication, { heldSince })
  const warning = moved && (await cleanUp(store, SNAPSHOTS, snapshotsIn))
  if (warning) catalog.warnings.push(warning)
  return moved
}

/** What the last build kept of its live sources. */
export async function loadListings(
  store: Store,
  pointer: Pointer | undefined,
): Promise<Bytes | undefined> {
  const ref = pointer?.history[0]?.remembered
  return ref && unlessDamaged(finishDownload(store, startDownload(ref)))
}

async function saveListings(store: Store, { savedListings: bytes }: Catalog) {
  if (!bytes) return undefined
  const id = await contentId(bytes)
  await saveChunks(store, id, bytes)
  return { id, bytes: bytes.length }
}

/** The folders that some pointer, of any model or format, still lists. */
function snapshotsIn({ pointers }: StateRecord): string[] {
  return Object.values(pointers)
    .flatMap(({ history }) => history)
    .flatMap(({ id, remembered }) => (remembered ? [id, remembered.id] : [id]))
    .map(snapshotFolder)
}
