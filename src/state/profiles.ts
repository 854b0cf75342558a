import * as z from 'zod'
import { ToolsiftError } from '../common/errors.js'
import { textId } from '../common/hash.js'
import { validate } from '../common/validate.js'
import { profileSchema } from '../schema/requests.js'
import type { Store } from '../store/store.js'
import type { Profile } from '../tool/profile.js'
import { followDocument, type ListDocument, updateDocument } from './documents.js'
import type { RecordFollower } from './follow.js'

export type Profiles = ReadonlyMap<string, Profile>

/** The profiles that admins make at run time. Those in the config live in the snapshot. */
export const PROFILES: ListDocument<{ name: string; profile: Profile }> = {
  name: 'profiles',
  schema: z.array(z.looseObject({ name: z.string(), profile: profileSchema })),
}

export function profilesByName(stored: readonly { name: string; profile: Profile }[]): Profiles {
  return new Map(stored.map(({ name, profile }) => [name, profile]))
}

export function followProfiles(follower: RecordFollower): () => Promise<Profiles> {
  return followDocument(follower, PROFILES, profilesByName)
}

export function noSuchProfile(name: string): ToolsiftError {
  return new ToolsiftError('not_found', `There is no profile named ${JSON.stringify(name)}.`)
}

const PROFILE_NAME = /^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,63}$/u
/** Every instance holds all stored profiles, and the store holds them as one value. */
const MOST_CHARACTERS = 4_000_000

/** Changes whenever the profile does. An edit names the revision that it was made from. */
export function revisionOf(profile: Profile): string {
  const { description, include, exclude, pinned } = profile
  return textId(JSON.stringify([description, include, exclude, pinned])).slice(0, 16)
}

/** Creates a profile, or with `revision` replaces that version of it. */
export async function saveProfile(
  store: Store,
  name: string,
  input: unknown,
  revision?: string,
): Promise<Profile> {
  if (!PROFILE_NAME.test(name)) {
    throw new ToolsiftError(
      'invalid_request',
      'A profile’s name is up to 64 letters, digits, spaces, dots, dashes and underscores.',
    )
  }
  const profile = validate(profileSchema, input, 'invalid_request')
  await updateDocument(store, PROFILES, (stored) => {
    const all = [...othersThan(stored, name, revision), { name, profile }]
    if (JSON.stringify(all).length <= MOST_CHARACTERS) return all
    throw new ToolsiftError(
      'invalid_request',
      'The stored profiles would pass the limit of 4 MB. Use patterns in place of long lists.',
    )
  })
  return profile
}

export async function deleteProfile(
  store: Store,
  name: string,
  revision: string | undefined,
): Promise<void> {
  await updateDocument(store, PROFILES, (stored) => {
    if (!stored.some((entry) => entry.name === name)) throw noSuchProfile(name)
    return othersThan(stored, name, revision)
  })
}

/** Refuses an edit that was not made from the current version, which it would silently undo. */
function othersThan<Entry extends { name: string; profile: Profile }>(
  stored: Entry[],
  name: string,
  revision: string | undefined,
): Entry[] {
  const current = stored.find((entry) => entry.name === name)
  if (revision === (current && revisionOf(current.profile)))
    return stored.filter((entry) => entry !== current)
  const fault = revision
    ? `has been ${current ? 'changed' : 'deleted'} since it was read`
    : 'exists, so send its revision in If-Match'
  throw new ToolsiftError('conflict', `The profile ${JSON.stringify(name)} ${fault}.`)
}
