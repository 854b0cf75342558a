import type { Degraded } from '../common/errors.js'
import {
  type Download,
  finishDownload,
  pointerName,
  type SnapshotRef,
  startDownload,
} from '../snapshot/chunks.js'
import { openSnapshot, type Snapshot } from '../snapshot/open.js'
import { followLatest, nothingPublished, type RecordFollower } from '../state/follow.js'
import type { Served } from './view.js'

/** Serves the snapshot that is published for a model. */
export function followSnapshot(
  { store, current, now }: RecordFollower,
  model: string,
): () => Promise<Served> {
  const latest = followLatest<Snapshot>(now)
  let download: Download | undefined

  async function fetchSnapshot(ref: SnapshotRef): Promise<Snapshot> {
    if (download?.id !== ref.id) download = startDownload(ref)
    return openSnapshot(ref.id, await finishDownload(store, download))
  }

  return async () => {
    const { record, confirmedAt, stale } = await current()
    const published = record.pointers[pointerName(model)]?.history[0]
    const load = async () => {
      if (published) return fetchSnapshot(published)
      throw nothingPublished(store, `No snapshot for the model ${model}`)
    }
    const { value: snapshot, isCurrent } = await latest({
      id: published?.id ?? '',
      confirmedAt,
      load,
    })

    const degraded: Degraded[] = []
    if (stale) degraded.push('store_unavailable')
    if (!isCurrent) degraded.push('snapshot_stale')
    return { snapshot, degraded, down: published?.down }
  }
}
