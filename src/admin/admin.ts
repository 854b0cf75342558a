import { ToolsiftError } from '../common/errors.js'
import type { Served } from '../search/served.js'
import { type BuildReport, readReport } from '../snapshot/report.js'
import { readDocument } from '../state/documents.js'
import type { RecordFollower } from '../state/follow-record.js'
import { PROFILES, type Profiles, profilesByName } from '../state/profiles.js'
import type { Profile } from '../tool/profile.js'
import { deleteProfile, revisionOf, saveProfile } from './profiles.js'
import {
  listSnapshots,
  type Rollback,
  type RollbackOptions,
  rollback,
  type SnapshotList,
} from './snapshots.js'

export interface NamedProfile {
  name: string
  /** Those from the config cannot be edited at run time. */
  from: 'config' | 'api'
  revision: string
  profile: Profile
}

export interface History extends SnapshotList {
  /** Of the snapshot that is being served. */
  report?: BuildReport
}

/** What an admin can do to a running service. */
export interface Admin {
  /** With `fresh`, reads the store and not this instance's copy, as an edit needs. */
  profiles(options: { fresh: boolean }): Promise<NamedProfile[]>
  saveProfile(name: string, profile: unknown, revision: string | undefined): Promise<NamedProfile>
  deleteProfile(name: string, revision: string | undefined): Promise<void>
  history(): Promise<History>
  rollback(options: RollbackOptions): Promise<Rollback>
}

export interface AdminOptions {
  follower: RecordFollower
  served: () => Served | Promise<Served>
  storedProfiles: () => Promise<Profiles>
}

export function createAdmin({ follower, served, storedProfiles }: AdminOptions): Admin {
  const { store } = follower
  const named = (name: string, profile: Profile, from: NamedProfile['from']) => ({
    name,
    from,
    revision: revisionOf(profile),
    profile,
  })
  const edit = <Result>(editing: Promise<Result>) => editing.finally(follower.expire)

  async function refuseIfInConfig(name: string): Promise<void> {
    if (!(await served()).snapshot.profiles.has(name)) return
    throw new ToolsiftError(
      'conflict',
      `The profile ${JSON.stringify(name)} comes from the config. Edit it there.`,
    )
  }

  return {
    async profiles({ fresh }) {
      const inConfig = (await served()).snapshot.profiles
      const stored = fresh
        ? profilesByName(await readDocument(store, PROFILES))
        : await storedProfiles()
      return [...new Map([...stored, ...inConfig])]
        .map(([name, profile]) => named(name, profile, inConfig.has(name) ? 'config' : 'api'))
        .sort((a, b) => (a.name < b.name ? -1 : 1))
    },
    async saveProfile(name, profile, revision) {
      await refuseIfInConfig(name)
      return named(name, await edit(saveProfile(store, name, profile, revision)), 'api')
    },
    async deleteProfile(name, revision) {
      await refuseIfInConfig(name)
      await edit(deleteProfile(store, name, revision))
    },
    async history() {
      const { snapshot, report } = await served()
      if (report) return { snapshots: [], report }
      return {
        ...(await listSnapshots(store, snapshot.model)),
        report: await readReport(store, snapshot.id),
      }
    },
    async rollback(options) {
      const { snapshot, report } = await served()
      if (report)
        throw new ToolsiftError(
          'conflict',
          'This server builds its own catalog. Edit the files to go back.',
        )
      return edit(rollback(store, snapshot.model, options))
    },
  }
}
