import type { Snapshot } from '../snapshot/open.js'
import type { BuildReport } from '../snapshot/report.js'
import type { Degraded } from './reply.js'

/** What one request is answered from. A request takes it once, so no answer mixes two snapshots. */
export interface Served {
  snapshot: Snapshot
  degraded: readonly Degraded[]
  /** Set when this process built the snapshot itself, and is not following the store. */
  report?: BuildReport
}
