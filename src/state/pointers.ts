import type { CatalogVersion } from '../access/changes.js'
import { accessChanges, widensAccess } from '../access/changes.js'
import { ToolsiftError } from '../common/errors.js'
import type { Rollback, SnapshotHistory } from '../schema/replies.js'
import type { RollbackOptions } from '../schema/requests.js'
import { loadIntactSnapshot, pointerName, type SnapshotRef } from '../snapshot/chunks.js'
import { allTools } from '../snapshot/open.js'
import { changesBetween } from '../snapshot/report.js'
import type { Store } from '../store/store.js'
import { readDocument } from './documents.js'
import { nothingPublished } from './follow.js'
import { PROFILES, profilesByName } from './profiles.js'
import { type Pointer, type Publication, readRecord, updateRecord } from './record.js'

/** The current snapshot and the ones kept for a rollback. */
const SNAPSHOTS_KEPT = 5

export async function readPointer(store: Store, name: string): Promise<Pointer | undefined> {
  return (await readRecord(store))?.pointers[name]
}

/** Makes `publication` current, unless the pointer has moved since it was read as `seen`. */
export async function movePointer(
  store: Store,
  name: string,
  seen: Pointer | undefined,
  publication: Publication,
  { heldSince }: Pick<Pointer, 'heldSince'>,
): Promise<boolean> {
  const moved = await updateRecord(store, (record) => {
    const pointer = record.pointers[name]
    if (pointer?.generation !== seen?.generation) return undefined
    const earlier = pointer?.history.filter(({ id }) => id !== publication.id) ?? []
    const history = [publication, ...earlier].slice(0, SNAPSHOTS_KEPT)
    const generation = (pointer?.generation ?? 0) + 1
    return {
      ...record,
      pointers: { ...record.pointers, [name]: { ...pointer, generation, history, heldSince } },
    }
  })
  return moved !== undefined
}

export async function listSnapshots(store: Store, model: string): Promise<SnapshotHistory> {
  const { history = [], heldSince } = (await readPointer(store, pointerName(model))) ?? {}
  const snapshots = newestFirst(history).map(({ id, tools, bytes, publishedAt }) => ({
    id,
    tools,
    bytes,
    publishedAt,
    current: id === history[0]?.id,
  }))
  return { snapshots, heldSince }
}

/** Serves an earlier snapshot, and holds scheduled builds until the next deliberate one. */
export async function rollback(
  store: Store,
  model: string,
  { to, allowWider, dryRun }: RollbackOptions = {},
): Promise<Rollback> {
  const seen = await readPointer(store, pointerName(model))
  if (!seen) throw nothingPublished(store)
  const target = chooseTarget(seen.history, to)
  const after = await storedVersion(store, target)
  if (!after)
    throw new ToolsiftError(
      'store_damaged',
      `Snapshot ${target.id} is damaged, so it cannot be served. Choose another.`,
    )
  const before = await storedVersion(store, seen.history[0]!)

  const access = accessChanges(before ?? EMPTY_CATALOG, after)
  const changes = changesBetween(before?.tools ?? [], after.tools)
  // With the current snapshot damaged, nothing shows that access stays as it is.
  const widens = !before || widensAccess(access)
  const applied = !dryRun && (allowWider === true || !widens)
  if (
    applied &&
    !(await movePointer(store, pointerName(model), seen, target, {
      heldSince: new Date().toISOString(),
    }))
  ) {
    throw new ToolsiftError(
      'conflict',
      'A build was published just now, so nothing was rolled back. Look again, and retry.',
    )
  }
  return { snapshot: target.id, ...changes, access, applied }
}

function chooseTarget(history: readonly Publication[], to: string | undefined): Publication {
  const matches = history.filter(({ id }) => (to ? id.startsWith(to) : id === history[0]!.replaced))
  if (matches.length === 1) return matches[0]!
  const fault = to
    ? `${matches.length} kept snapshots have an id that starts with ${JSON.stringify(to)}`
    : 'No earlier snapshot is kept'
  throw new ToolsiftError('not_found', `${fault}. \`toolsift snapshots\` lists them.`)
}

function newestFirst(history: readonly Publication[]): Publication[] {
  return history.toSorted((a, b) => b.generation - a.generation)
}

/** A stored snapshot's tools and profiles. Undefined if it is damaged. */
export async function storedVersion(
  store: Store,
  ref: SnapshotRef,
): Promise<CatalogVersion | undefined> {
  const snapshot = await loadIntactSnapshot(store, ref)
  return (
    snapshot &&
    withStoredProfiles(store, { tools: allTools(snapshot), profiles: snapshot.profiles })
  )
}

export async function withStoredProfiles(
  store: Store,
  { tools, profiles }: CatalogVersion,
): Promise<CatalogVersion> {
  return {
    tools,
    profiles: new Map([...profilesByName(await readDocument(store, PROFILES)), ...profiles]),
  }
}

export const EMPTY_CATALOG: CatalogVersion = { tools: [], profiles: new Map() }

/** The scopes of a current snapshot that is damaged. The first release did not record them, so then an earlier snapshot says. */
export async function recordedScopes(store: Store, model: string): Promise<string[]> {
  for (const ref of (await readPointer(store, pointerName(model)))?.history ?? []) {
    const scopes = ref.scopes ?? (await loadIntactSnapshot(store, ref))?.scopes
    if (scopes) return scopes
  }
  return []
}
