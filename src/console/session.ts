import { hasCode } from '../common/errors.js'
import type { NamedProfile, SnapshotHistory, StatusReply } from '../schema/replies.js'
import { ask } from './api.js'

/** What every view starts from. */
export interface Session {
  status: StatusReply
  /** Names alone, unless the key is an admin's. */
  profiles: (Pick<NamedProfile, 'name'> & Partial<NamedProfile>)[]
  isAdmin: boolean
  history?: SnapshotHistory
}

export async function loadSession(signal: AbortSignal): Promise<Session> {
  const status = await ask<StatusReply>('status', { signal })
  // Search outlives the store, so the page must too.
  const [listed, history] = await Promise.allSettled([
    ask<Pick<Session, 'profiles'>>('profiles', { signal }),
    ask<SnapshotHistory>('snapshots', { signal }),
  ])
  return {
    status,
    profiles: listed.status === 'fulfilled' ? listed.value.profiles : [],
    isAdmin: history.status === 'fulfilled' || !hasCode(history.reason, 'forbidden'),
    history: history.status === 'fulfilled' ? history.value : undefined,
  }
}
