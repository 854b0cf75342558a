import { LRUCache } from 'lru-cache'
import type { Caller } from '../access/caller.js'
import { ToolsiftError } from '../common/errors.js'
import { endsWithin } from '../common/wait.js'
import { followDocument } from '../state/documents.js'
import type { RecordFollower } from '../state/follow-record.js'
import { hashOfKey, KEYS, type StoredKey } from '../state/keys.js'
import { RateLimited } from './errors.js'

export interface KeyChecker {
  check(key: string): Promise<Caller>
  /** Fetches the keys ahead of the first request. */
  warmUp(): Promise<unknown>
}

const MINUTE_MS = 60_000
const COUNTER_WAIT_MS = 200

/** Checks API keys against the store's list, and counts the requests of those with a rate limit. */
export function createKeyChecker(follower: RecordFollower): KeyChecker {
  const { store, now } = follower
  const liveKeys = followDocument(
    follower,
    KEYS,
    (keys) => new Map(keys.filter((key) => !key.revokedAt).map((key) => [key.hash, key])),
  )
  const counts = new LRUCache<string, number>({ max: 10_000 })

  /** All instances count in the store. When it is slow or down, each goes by its own count. */
  async function count({ id }: StoredKey, limit: number): Promise<void> {
    const counter = `rates/${id}/${Math.floor(now() / MINUTE_MS)}`
    let used = (counts.get(counter) ?? 0) + 1
    counts.set(counter, used)
    if (used <= limit) {
      const counting = store.increment(counter, 2 * MINUTE_MS).then((shared) => {
        used = Math.max(used, shared)
        if (used > limit) counts.set(counter, used)
      })
      await endsWithin(COUNTER_WAIT_MS, Promise.allSettled([counting]))
    }
    if (used > limit)
      throw new RateLimited(limit, Math.ceil((MINUTE_MS - (now() % MINUTE_MS)) / 1000))
  }

  return {
    async check(text) {
      const key = (await liveKeys()).get(hashOfKey(text))
      if (!key)
        throw new ToolsiftError(
          'unauthorized',
          'The API key is unknown or revoked. A new key takes up to 10 s to work.',
        )
      if (key.rateLimit) await count(key, key.rateLimit)
      return { id: key.id, role: key.role, scopes: key.scopes, profile: key.profile }
    },
    warmUp: liveKeys,
  }
}
