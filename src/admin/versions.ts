import type { Version } from '../access/changes.js'
import { loadIntactSnapshot, type SnapshotRef } from '../snapshot/chunks.js'
import { allTools } from '../snapshot/open.js'
import { readDocument } from '../state/documents.js'
import { PROFILES, profilesByName } from '../state/profiles.js'
import type { Store } from '../store/store.js'

/** A stored snapshot's tools and profiles. Undefined if it is damaged. */
export async function storedVersion(store: Store, ref: SnapshotRef): Promise<Version | undefined> {
  const snapshot = await loadIntactSnapshot(store, ref)
  return (
    snapshot &&
    withStoredProfiles(store, { tools: allTools(snapshot), profiles: snapshot.profiles })
  )
}

export async function withStoredProfiles(
  store: Store,
  { tools, profiles }: Version,
): Promise<Version> {
  return {
    tools,
    profiles: new Map([...profilesByName(await readDocument(store, PROFILES)), ...profiles]),
  }
}

export const NO_VERSION: Version = { tools: [], profiles: new Map() }
