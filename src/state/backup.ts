import * as z from 'zod'
import { ToolsiftError, unlessDamaged } from '../common/errors.js'
import { count } from '../common/reporting.js'
import { validate } from '../common/validate.js'
import type { Store } from '../store/store.js'
import {
  hasDamagedVersion,
  readDocument,
  readEveryVersion,
  replaceDocuments,
  updateDocument,
} from './documents.js'
import { readUsage, restoreUsage, usageSchema } from './feedback.js'
import { KEYS, type StoredKey } from './keys.js'
import { PROFILES, profilesByName, revisionOf } from './profiles.js'
import { readRecordOrReset, readRecordUnlessLost } from './record.js'

const backupSchema = z.object({
  toolsiftBackup: z.literal(1, 'must be 1, as `toolsift export` writes it'),
  keys: KEYS.schema,
  profiles: PROFILES.schema,
  feedback: z.array(usageSchema),
})

/** All that a store holds and a build cannot make again. Keys are hashed. */
export type Backup = z.output<typeof backupSchema>

/** @param onWarning Hears that the record is lost or damaged, so that the backup is only what could be found. */
export async function exportBackup(
  store: Store,
  onWarning?: (text: string) => void,
): Promise<Backup> {
  const feedback = await readUsage(store)
  const current = await unlessDamaged(readRecordUnlessLost(store).then((record) => ({ record })))
  if (!current) return { toolsiftBackup: 1, ...(await salvage(store, onWarning)), feedback }
  if (feedback.length === 0 && !current.record) {
    throw new ToolsiftError('not_found', `The store ${store.location} holds nothing to back up.`)
  }
  return {
    toolsiftBackup: 1,
    keys: await readDocument(store, KEYS),
    profiles: await readDocument(store, PROFILES),
    feedback,
  }
}

/** Nothing says which version is the newest, so a key that any of them revokes is revoked. */
async function salvage(store: Store, onWarning?: (text: string) => void) {
  const found = mergeKeys(await readEveryVersion(store, KEYS), [])
  const isDamaged = await hasDamagedVersion(store)
  const keys = isDamaged ? found.filter(({ revokedAt }) => revokedAt) : found
  if (isDamaged)
    onWarning?.(
      'A damaged list may be the one that revoked a key, so no live key was saved. Make new ones.',
    )
  const versions = await readEveryVersion(store, PROFILES)
  const byName = profilesByName(versions)
  const disputed = new Set(
    versions
      .filter(({ name, profile }) => revisionOf(profile) !== revisionOf(byName.get(name)!))
      .map(({ name }) => name),
  )
  onWarning?.(
    'The store’s record is lost or damaged, so this is what is left of its keys and profiles. Check them before you import: if more was lost, so was its last change.',
  )
  if (disputed.size > 0)
    onWarning?.(
      `These profiles have several versions, and were left out: ${[...disputed].join(', ')}.`,
    )
  const profiles = [...byName]
    .filter(([name]) => !disputed.has(name))
    .map(([name, profile]) => ({ name, profile }))
  return { keys, profiles }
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
    const known =
      (await unlessDamaged(readDocument(store, KEYS))) ?? (await readEveryVersion(store, KEYS))
    const keys = mergeKeys(
      known.filter((key) => key.revokedAt),
      backup.keys,
    )
    await replaceDocuments(store, { [PROFILES.name]: backup.profiles, [KEYS.name]: keys })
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
