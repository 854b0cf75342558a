import type { Bytes } from '../common/bytes.js'
import { endsWithin } from '../common/wait.js'
import { loadSnapshot, pointerName, type SnapshotRef } from '../snapshot/chunks.js'
import type { Snapshot } from '../snapshot/open.js'
import {
  CHECK_EVERY_MS,
  type FollowedRecord,
  nothingPublished,
  SERVE_STALE_MS,
} from '../state/follow-record.js'
import type { Store } from '../store/store.js'
import type { Degraded } from './reply.js'
import type { Served } from './served.js'

export interface FollowOptions {
  store: Store
  model: string
  record: () => Promise<FollowedRecord>
  now?: () => number
}

/** How long a request waits for a new snapshot when an older one could answer. */
const DOWNLOAD_WAIT_MS = 2000

interface Download {
  id: string
  arrived: Map<string, Bytes>
  running?: Promise<void>
  failure?: { error: unknown; at: number }
}

/** Serves the store's published snapshot, and moves to each new one once it has loaded whole. */
export function followSnapshot({
  store,
  model,
  record,
  now = Date.now,
}: FollowOptions): () => Promise<Served> {
  let held: { snapshot: Snapshot; currentAt: number } | undefined
  let download: Download | undefined

  const usable = () => (held && now() - held.currentAt <= SERVE_STALE_MS ? held : undefined)

  function fetchSnapshot(ref: SnapshotRef): Download {
    if (download?.id !== ref.id) download = { id: ref.id, arrived: new Map() }
    const own = download
    const resting = usable() && own.failure && now() - own.failure.at < CHECK_EVERY_MS
    if (own.running || resting) return own
    own.running = loadSnapshot(store, ref, own.arrived)
      .then(
        (snapshot) => {
          if (download === own || !usable()) held = { snapshot, currentAt: now() }
        },
        (error: unknown) => {
          own.failure = { error, at: now() }
        },
      )
      .finally(() => {
        own.running = undefined
      })
    return own
  }

  return async () => {
    const followed = await record()
    const wanted = followed.record.pointers[pointerName(model)]?.history[0]
    if (wanted?.id === held?.snapshot.id) download = undefined
    const attempt = wanted && wanted.id !== held?.snapshot.id ? fetchSnapshot(wanted) : undefined
    if (attempt?.running)
      await (usable() ? endsWithin(DOWNLOAD_WAIT_MS, attempt.running) : attempt.running)

    const isCurrent = held !== undefined && held.snapshot.id === wanted?.id
    if (held && isCurrent) held.currentAt = followed.confirmedAt
    const snapshot = usable()?.snapshot
    if (!snapshot)
      throw attempt?.failure?.error ?? nothingPublished(store, `No snapshot for the model ${model}`)

    const degraded: Degraded[] = []
    if (followed.stale) degraded.push('store_unavailable')
    if (!isCurrent) degraded.push('snapshot_stale')
    return { snapshot, profiles: snapshot.profiles, degraded }
  }
}
