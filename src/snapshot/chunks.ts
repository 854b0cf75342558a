import { inParallel } from '../common/async.js'
import type { Bytes } from '../common/bytes.js'
import { ToolsiftError, unlessDamaged } from '../common/errors.js'
import { contentId } from '../common/hash.js'
import type { Store } from '../store/store.js'
import { FORMAT_VERSION } from './format.js'
import { openSnapshot, type Snapshot } from './open.js'

/** Enough to find a stored snapshot and check it. */
export interface SnapshotRef {
  id: string
  bytes: number
}

export const SNAPSHOTS = 'snapshots/'
/** Part of the format. Far under a remote store's request limit, even in base64. */
const CHUNK_BYTES = 1024 * 1024

export const snapshotFolder = (id: string) => `${SNAPSHOTS}${id}/`

/** Code reads only the snapshots of its own format and model, so each pair has its own pointer. */
export const pointerName = (model: string) => `v${FORMAT_VERSION}:${model}`

function chunksOf({ id, bytes }: SnapshotRef) {
  return Array.from({ length: Math.ceil(bytes / CHUNK_BYTES) }, (_, i) => ({
    key: `${snapshotFolder(id)}${i}`,
    start: i * CHUNK_BYTES,
    end: Math.min(bytes, (i + 1) * CHUNK_BYTES),
  }))
}

/** Writes every chunk, which also mends any that was lost or damaged. */
export async function saveChunks(store: Store, id: string, bytes: Bytes): Promise<void> {
  const chunks = chunksOf({ id, bytes: bytes.length })
  await inParallel(chunks, ({ key, start, end }) => store.put(key, bytes.subarray(start, end)))
}

/** Bytes on their way from the store. Kept between attempts, a download that is cut short goes on. */
export interface Download extends SnapshotRef {
  buffer: Bytes
  arrived: Set<string>
}

export function startDownload({ id, bytes }: SnapshotRef): Download {
  return { id, bytes, buffer: new Uint8Array(bytes), arrived: new Set() }
}

/** Reads the chunks that have not arrived, and verifies the whole. */
export async function finishDownload(store: Store, download: Download): Promise<Bytes> {
  const { id, buffer, arrived } = download
  const damaged = (fault: string) =>
    new ToolsiftError(
      'store_damaged',
      `Snapshot ${id} in ${store.location} is damaged: ${fault}. \`toolsift build\` mends it.`,
    )
  const missing = chunksOf(download).filter(({ key }) => !arrived.has(key))
  await inParallel(missing, async ({ key, start, end }) => {
    const chunk = await store.get(key)
    if (!chunk) throw damaged(`${key} is missing`)
    if (chunk.length !== end - start)
      throw damaged(`${key} has ${chunk.length} of ${end - start} bytes`)
    // A read that an earlier attempt left running must not write into a verified snapshot.
    if (!arrived.has(key)) buffer.set(chunk, start)
    arrived.add(key)
  })
  if ((await contentId(buffer)) === id) return buffer
  arrived.clear()
  throw damaged('its checksum is wrong')
}

export async function loadSnapshot(store: Store, ref: SnapshotRef): Promise<Snapshot> {
  return openSnapshot(ref.id, await finishDownload(store, startDownload(ref)))
}

export function loadIntactSnapshot(store: Store, ref: SnapshotRef): Promise<Snapshot | undefined> {
  return unlessDamaged(loadSnapshot(store, ref))
}
