import * as z from 'zod'
import { type AccessChanges, accessChanges, widensAccess } from '../access/changes.js'
import { ToolsiftError } from '../common/errors.js'
import { pointerName } from '../snapshot/chunks.js'
import { type Changes, changesBetween } from '../snapshot/report.js'
import { nothingPublished } from '../state/follow-record.js'
import { movePointer, readPointer } from '../state/pointer.js'
import type { Publication } from '../state/record.js'
import type { Store } from '../store/store.js'
import { NO_VERSION, storedVersion } from './versions.js'

export interface SnapshotList {
  /** Newest first. */
  snapshots: (Pick<Publication, 'id' | 'tools' | 'bytes' | 'publishedAt'> & { current: boolean })[]
  /** Catalogs uploaded before this time are not published. */
  heldSince?: string
}

export interface Rollback extends Changes {
  snapshot: string
  access: AccessChanges
  /** False for a preview, and when access would widen without `allowWider`. */
  applied: boolean
}

export const rollbackRequest = z.strictObject({
  to: z
    .string()
    .optional()
    .describe('A snapshot’s id, or its start. Default: the one that the current one replaced.'),
  allowWider: z.boolean().optional().describe('Goes ahead even if some caller would gain access.'),
  dryRun: z.boolean().optional().describe('Only says what would change.'),
})

export type RollbackOptions = z.output<typeof rollbackRequest>

export async function listSnapshots(store: Store, model: string): Promise<SnapshotList> {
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

  const access = accessChanges(before ?? NO_VERSION, after)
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
