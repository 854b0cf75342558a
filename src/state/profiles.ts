import * as z from 'zod'
import { ToolsiftError } from '../common/errors.js'
import type { Profile } from '../tool/profile.js'
import { profileSchema } from '../tool/profile-schema.js'
import { followDocument, type ListDocument } from './documents.js'
import type { RecordFollower } from './follow-record.js'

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
