import type { Snapshot } from '../snapshot/open.js'
import type { Profile } from '../tool/profile.js'
import type { Degraded } from './reply.js'

/** What one request is answered from. A request takes it once, so no answer mixes two snapshots. */
export interface Served {
  snapshot: Snapshot
  profiles: ReadonlyMap<string, Profile>
  degraded: readonly Degraded[]
}
