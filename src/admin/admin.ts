import type { Caller } from '../access/caller.js'
import { ToolsiftError } from '../common/errors.js'
import type { WhyRequest } from '../search/request.js'
import type { Served } from '../search/served.js'
import type { WhyReply } from '../search/why.js'
import type { Snapshot } from '../snapshot/open.js'
import { type BuildReport, readReport } from '../snapshot/report.js'
import { readDocument } from '../state/documents.js'
import type { RecordFollower } from '../state/follow-record.js'
import { PROFILES, type Profiles, profilesByName } from '../state/profiles.js'
import type { Profile } from '../tool/profile.js'
import { forgetFeedback, summariseFeedback, type ToolFeedback } from './feedback.js'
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
  /** Of the snapshot that is current. */
  report?: BuildReport
}

/** What an admin can do to a running service. */
export interface Admin {
  /** With `fresh`, reads the store and not this instance's copy, as an edit needs. */
  profiles(options: { fresh: boolean }): Promise<NamedProfile[]>
  saveProfile(name: string, profile: unknown, revision: string | undefined): Promise<NamedProfile>
  deleteProfile(name: string, revision: string | undefined): Promise<void>
  why(request: WhyRequest, caller: Caller | undefined): Promise<WhyReply>
  lint(): Promise<object[]>
  feedback(): Promise<ToolFeedback[]>
  /** One tool's, or with none, every tool's. */
  forgetFeedback(tool?: string): Promise<void>
  history(): Promise<History>
  rollback(options: RollbackOptions): Promise<Rollback>
}

export interface AdminOptions {
  why: Admin['why']
  lint: (snapshot: Snapshot) => Promise<object[]>
  follower: RecordFollower
  model: string
  /** Set when this process builds the snapshot itself, and is not following the store. */
  ownReport?: () => BuildReport | undefined
  served: () => Served | Promise<Served>
  storedProfiles: () => Promise<Profiles>
}

export function createAdmin(options: AdminOptions): Admin {
  const { follower, model, served, ownReport, storedProfiles, why, lint } = options
  const { store } = follower
  const named = (name: string, profile: Profile, from: NamedProfile['from']) => ({
    name,
    from,
    revision: revisionOf(profile),
    profile,
  })
  const edit = <Result>(editing: Promise<Result>) => editing.finally(follower.expire)

  const findings = new WeakMap<Snapshot, object[]>()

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
    why,
    async lint() {
      const { snapshot } = await served()
      if (!findings.has(snapshot)) findings.set(snapshot, await lint(snapshot))
      return findings.get(snapshot)!
    },
    feedback: () => summariseFeedback(store, model),
    forgetFeedback: (tool) => forgetFeedback(store, model, tool),
    // These two ask nothing of the served snapshot, whose damage may be why an admin is here.
    async history() {
      if (ownReport) return { snapshots: [], report: ownReport() }
      const list = await listSnapshots(store, model)
      const current = list.snapshots.find((snapshot) => snapshot.current)
      return { ...list, report: current && (await readReport(store, current.id)) }
    },
    async rollback(options) {
      if (!ownReport) return edit(rollback(store, model, options))
      throw new ToolsiftError(
        'conflict',
        'This server builds its own catalog. Edit the files to go back.',
      )
    },
  }
}
