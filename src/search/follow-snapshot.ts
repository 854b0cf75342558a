import type { Bytes } from '../common/bytes.js'
import { loadSnapshot, pointerName } from '../snapshot/chunks.js'
import type { Snapshot } from '../snapshot/open.js'
import { followLatest } from '../state/follow-latest.js'
import { nothingPublished, type RecordFollower } from '../state/follow-record.js'
import type { Degraded } from './reply.js'
import type { Served } from './served.js'

/** Serves the snapshot that is published for a model. */
export function followSnapshot(
  { store, current, now }: RecordFollower,
  model: string,
): () => Promise<Served> {
  const latest = followLatest<Snapshot>(now)
  const arrived = new Map<string, Bytes>()

  return async () => {
    const { record, confirmedAt, stale } = await current()
    const published = record.pointers[pointerName(model)]?.history[0]
    const load = async () => {
      if (published) return loadSnapshot(store, published, arrived)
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
    return { snapshot, degraded }
  }
}
