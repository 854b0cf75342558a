import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import * as z from 'zod'
import { ROLES } from '../access/caller.js'
import { ToolsiftError } from '../common/errors.js'
import { textId } from '../common/hash.js'
import { validate } from '../common/validate.js'
import type { Store } from '../store/store.js'
import { type ListDocument, readDocument, updateDocument } from './documents.js'

const grant = z.object({
  /** Says what the key is for. */
  name: z.string().max(200).optional(),
  role: z.enum(ROLES).default('search'),
  scopes: z.array(z.string()).default([]),
  profile: z.string().min(1).optional(),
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
export const hashOfKey = textId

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
