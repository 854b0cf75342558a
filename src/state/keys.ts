import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { LRUCache } from 'lru-cache'
import * as z from 'zod'
import type { Caller } from '../access/caller.js'
import { ROLES } from '../access/caller.js'
import { endsWithin } from '../common/deadline.js'
import { RateLimited, ToolsiftError } from '../common/errors.js'
import { textId } from '../common/hash.js'
import { validate } from '../common/validate.js'
import type { Store } from '../store/store.js'
import { followDocument, type ListDocument, readDocument, updateDocument } from './documents.js'
import type { RecordFollower } from './follow.js'

const grant = z.object({
  /** Says what the key is for. */
  name: z.string().max(200).optional(),
  role: z.enum(ROLES).default('search'),
  scopes: z.array(z.string()).default([]),
  profile: z.string().min(1).optional(),
  /** Whether it may run tools on a deployment. */
  run: z.boolean().optional(),
  /** Patterns for the tools whose calls its holder approves, so that the server does not ask. */
  approve: z.array(z.string().min(1)).optional(),
  /** Requests a minute. */
  rateLimit: z.int().positive().optional(),
})

const storedKey = z.looseObject({
  ...grant.shape,
  id: z.string().regex(/^[0-9a-f]+$/),
  hash: z.string(),
  createdAt: z.string(),
  revokedAt: z.string().optional(),
})

export type KeyGrant = z.input<typeof grant>
export type StoredKey = z.output<typeof storedKey>
export type KeyInfo = Pick<StoredKey, keyof KeyGrant | 'id' | 'createdAt' | 'revokedAt'>

export const KEYS: ListDocument<StoredKey> = { name: 'keys', schema: z.array(storedKey) }
export const KEY_PREFIX = 'tsk_'

/** A key is long and random, so a fast hash is as safe as a slow one. */
const hashOfKey = textId

/** Makes an API key. Only its hash is stored, so this is the one time that `key` can be seen. */
export async function createKey(
  store: Store,
  wanted: KeyGrant = {},
): Promise<KeyInfo & { key: string }> {
  const id = bytesToHex(randomBytes(6))
  const key = `${KEY_PREFIX}${id}_${bytesToHex(randomBytes(24))}`
  const info = {
    id,
    ...validate(grant, wanted, 'invalid_request'),
    createdAt: new Date().toISOString(),
  }
  await updateDocument(store, KEYS, (keys) => [
    ...keys.filter((it) => it.id !== id),
    { ...info, hash: hashOfKey(key) },
  ])
  return { ...info, key }
}

export async function listKeys(store: Store): Promise<KeyInfo[]> {
  return (await readDocument(store, KEYS)).map(({ hash, ...info }) => info)
}

/** The key stays listed as revoked, so that importing an old backup does not bring it back. */
export async function revokeKey(store: Store, idOrKey: string): Promise<string> {
  const id = idOrKey.startsWith(KEY_PREFIX) ? idOrKey.split('_')[1]! : idOrKey
  await updateDocument(store, KEYS, (keys) => {
    if (!keys.some((key) => key.id === id)) {
      throw new ToolsiftError(
        'not_found',
        `No key has the id ${JSON.stringify(id)}. \`toolsift keys list\` shows them.`,
      )
    }
    return keys.map((key) =>
      key.id === id ? { revokedAt: new Date().toISOString(), ...key } : key,
    )
  })
  return id
}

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
  async function countRequest({ id }: StoredKey, limit: number): Promise<void> {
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
      throw new RateLimited(id, limit, Math.ceil((MINUTE_MS - (now() % MINUTE_MS)) / 1000))
  }

  return {
    async check(text) {
      const key = (await liveKeys()).get(hashOfKey(text))
      if (!key)
        throw new ToolsiftError(
          'unauthorized',
          'The API key is unknown or revoked. A new key takes up to 10 s to work.',
        )
      if (key.rateLimit) await countRequest(key, key.rateLimit)
      const { id, role, scopes, profile, run, approve } = key
      return { id, role, scopes, profile, ...(run && { run }), ...(approve && { approve }) }
    },
    warmUp: liveKeys,
  }
}
