import { ToolsiftError } from '../common/errors.js'
import { validate } from '../common/validate.js'
import type {
  BuildReport,
  Finding,
  NamedProfile,
  Rollback,
  SnapshotHistory,
} from '../schema/replies.js'
import { rollbackRequest } from '../schema/requests.js'
import type { Snapshot } from '../snapshot/open.js'
import { readReport } from '../snapshot/report.js'
import type { Store } from '../store/store.js'
import type { Profile } from '../tool/profile.js'
import { readDocument } from './documents.js'
import { forgetFeedback, summariseFeedback } from './feedback.js'
import type { RecordFollower } from './follow.js'
import { listSnapshots, rollback } from './pointers.js'
import {
  deleteProfile,
  PROFILES,
  type Profiles,
  profilesByName,
  revisionOf,
  saveProfile,
} from './profiles.js'

export interface AdminOptions {
  lint: (snapshot: Snapshot) => Promise<Finding[]>
  follower: RecordFollower
  feedbackStore: Store
  model: string
  /** Set when this process builds the snapshot itself, and is not following the store. */
  localReport?: () => BuildReport | undefined
  served: () => { snapshot: Snapshot } | Promise<{ snapshot: Snapshot }>
  storedProfiles: () => Promise<Profiles>
}

export type Admin = ReturnType<typeof createAdmin>

/** What an admin can do to a running service. */
export function createAdmin(options: AdminOptions) {
  const { follower, feedbackStore, model, served, localReport, storedProfiles, lint } = options
  const { store } = follower
  const named = (name: string, profile: Profile, from: NamedProfile['from']) => ({
    name,
    from,
    revision: revisionOf(profile),
    profile,
  })
  const edit = <Result>(editing: Promise<Result>) => editing.finally(follower.expire)

  const findings = new WeakMap<Snapshot, Promise<Finding[]>>()

  async function refuseIfInConfig(name: string): Promise<void> {
    if (!(await served()).snapshot.profiles.has(name)) return
    throw new ToolsiftError(
      'conflict',
      `The profile ${JSON.stringify(name)} comes from the config. Edit it there.`,
    )
  }

  return {
    /** With `fresh`, reads the store and not this instance's copy, as an edit needs. */
    async profiles({ fresh }: { fresh: boolean }): Promise<NamedProfile[]> {
      const inConfig = (await served()).snapshot.profiles
      const stored = fresh
        ? profilesByName(await readDocument(store, PROFILES))
        : await storedProfiles()
      return [...new Map([...stored, ...inConfig])]
        .map(([name, profile]) => named(name, profile, inConfig.has(name) ? 'config' : 'api'))
        .sort((a, b) => (a.name < b.name ? -1 : 1))
    },
    async saveProfile(name: string, profile: unknown, revision: string | undefined) {
      await refuseIfInConfig(name)
      return named(name, await edit(saveProfile(store, name, profile, revision)), 'api')
    },
    async deleteProfile(name: string, revision: string | undefined) {
      await refuseIfInConfig(name)
      await edit(deleteProfile(store, name, revision))
      return { deleted: name }
    },
    async lint() {
      const { snapshot } = await served()
      if (!findings.has(snapshot)) findings.set(snapshot, lint(snapshot))
      return findings.get(snapshot)!
    },
    feedback: () => summariseFeedback(feedbackStore, model),
    async forgetFeedback(tool?: string) {
      await forgetFeedback(feedbackStore, model, tool)
      return { deleted: tool ?? '*' }
    },
    // History and rollback must work when the served snapshot is damaged, so they never load it.
    async history(): Promise<SnapshotHistory> {
      if (localReport) return { snapshots: [], report: localReport() }
      const list = await listSnapshots(store, model)
      const current = list.snapshots.find((snapshot) => snapshot.current)
      return { ...list, report: current && (await readReport(store, current.id)) }
    },
    async rollback(request: unknown): Promise<Rollback> {
      const options = validate(rollbackRequest, request, 'invalid_request')
      if (!localReport) return edit(rollback(store, model, options))
      throw new ToolsiftError(
        'conflict',
        'This server builds its own catalog. Edit the files to go back.',
      )
    },
  }
}
