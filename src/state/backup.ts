import * as z from 'zod'
import { ToolsiftError, unlessDamaged } from '../common/errors.js'
import { count } from '../common/reporting.js'
import { validate } from '../common/validate.js'
import type { Store } from '../store/store.js'
import { readDocument, replaceDocument, updateDocument } from './documents.js'
import { readUsage, restoreUsage, usageSchema } from './feedback.js'
import { KEYS, type StoredKey } from './keys.js'
import { PROFILES, revisionOf } from './profiles.js'
import { readRecord, readRecordOrReset } from './record.js'

const backupSchema = z.object({
  toolsiftBackup: z.literal(1, 'must be 1, as `toolsift export` writes it'),
  keys: KEYS.schema,
  profiles: PROFILES.schema,
  feedback: z.array(usageSchema),
})

/** All that a store holds and a build cannot make again. Keys are hashed. */
export type Backup = z.output<typeof backupSchema>

export async function exportBackup(store: Store): Promise<Backup> {
  const feedback = await readUsage(store)
  if (feedback.length === 0 && !(await readRecord(store))) {
    throw new ToolsiftError('not_found', `The store ${store.location} holds nothing to back up.`)
  }
  return {
    toolsiftBackup: 1,
    keys: await readDocument(store, KEYS),
    profiles: await readDocument(store, PROFILES),
    feedback,
  }
}

/**
 * Adds a backup to what the store holds. No revoked key comes back, and nothing is lost.
 * With `replace`, other keys and profiles are dropped, and a damaged store is mended.
 */
export async function importBackup(
  store: Store,
  content: unknown,
  { replace = false, place = 'The backup' } = {},
): Promise<Backup> {
  const backup = validate(backupSchema, content, 'invalid_request', place)
  if (replace) {
    await readRecordOrReset(store)
    const revoked =
      (await unlessDamaged(readDocument(store, KEYS)))?.filter((key) => key.revokedAt) ?? []
    await replaceDocument(store, PROFILES, backup.profiles)
    await replaceDocument(store, KEYS, mergeKeys(revoked, backup.keys))
  } else {
    await updateDocument(store, PROFILES, (stored) => mergeProfiles(stored, backup.profiles))
    await updateDocument(store, KEYS, (stored) => mergeKeys(stored, backup.keys))
  }
  await restoreUsage(store, backup.feedback, { replace })
  return backup
}

export function summaryOf({ keys, profiles, feedback }: Backup): string {
  return `${count(keys.length, 'key')}, ${count(profiles.length, 'profile')} and feedback on ${count(feedback.length, 'tool')}`
}

function mergeProfiles(
  stored: Backup['profiles'],
  incoming: Backup['profiles'],
): Backup['profiles'] {
  const revisions = new Map(stored.map(({ name, profile }) => [name, revisionOf(profile)]))
  const clash = incoming.find(
    ({ name, profile }) => revisions.has(name) && revisions.get(name) !== revisionOf(profile),
  )
  if (clash) {
    const message = `The profile ${JSON.stringify(clash.name)} differs between the store and the backup, so nothing was imported. Delete one, or pass --replace.`
    throw new ToolsiftError('conflict', message)
  }
  return [...stored, ...incoming.filter(({ name }) => !revisions.has(name))]
}

function mergeKeys(stored: StoredKey[], incoming: StoredKey[]): StoredKey[] {
  const byId = new Map(incoming.map((key) => [key.id, key]))
  for (const key of stored)
    byId.set(key.id, { ...key, revokedAt: key.revokedAt ?? byId.get(key.id)?.revokedAt })
  return [...byId.values()]
}
