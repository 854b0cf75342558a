import type { Catalog } from '../catalog/catalog.js'
import type { Bytes } from '../common/bytes.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { BuildReport } from '../schema/replies.js'
import { loadIntactSnapshot, loadSnapshot, pointerName } from '../snapshot/chunks.js'
import { allTools, openSnapshot, type Snapshot } from '../snapshot/open.js'
import { changesBetween, saveReport } from '../snapshot/report.js'
import { readUsage } from '../state/feedback.js'
import type { Pointer, Publication } from '../state/record.js'
import { readRecordUnlessLost } from '../state/record.js'
import type { Store } from '../store/store.js'
import { commit, loadListings } from './commit.js'
import { type CompileOptions, compile } from './compile.js'
import { clearVectorCache } from './vector-cache.js'

/** Where a build's catalog comes from. */
export interface Inputs {
  /** Set by an automatic build, which gives way to any `build` or `rollback` since this time. */
  uploadedAt?: Date
  read(savedListings: Bytes | undefined): Promise<Catalog>
}

export interface PublishOptions extends CompileOptions {
  /** Called again if another build publishes first, so that the newest catalog wins. */
  inputs: () => Inputs | Promise<Inputs>
  /** Lets an empty catalog replace a full one. Default: false. */
  allowEmpty?: boolean
  /** Drops all cached vectors, so that every tool is embedded. Default: false. */
  force?: boolean
  /** Sees the snapshot before anyone else does, and throws to refuse it. */
  check?: (snapshot: Snapshot) => Promise<void>
}

/** An automatic build that published nothing, since a person's choice is newer than its catalog. */
export interface Held {
  held: true
  since: string
}

const ATTEMPTS = 10

/** Builds a catalog and makes it the one that the store's followers serve. */
export async function publish(options: PublishOptions): Promise<BuildReport | Held> {
  const { store, embedder, allowEmpty, force, check } = options
  const startedAt = Date.now()
  let embedded = 0

  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const { pointers = {} } = (await readRecordUnlessLost(store)) ?? {}
    const seen = pointers[pointerName(embedder.id)]
    const current = seen?.history[0]
    const { uploadedAt, read } = await options.inputs()
    const held = uploadedAt && newestHold(pointers, uploadedAt)
    if (held && held.heldSince === seen?.heldSince) return { held: true, since: held.heldSince }

    // A new model starts from the catalog that a person chose, not from the upload that they overruled.
    const catalog = held
      ? await catalogOf(store, held)
      : await read(await loadListings(store, seen))
    checkReplacement(current, catalog, allowEmpty)
    if (force && attempt === 0) await clearVectorCache(store)
    const usage = await readUsage(store, embedder.id, catalog.warnings)
    const compiled = await compile(catalog, usage, options)
    embedded += compiled.embedded
    const snapshot = openSnapshot(compiled.id, compiled.bytes)
    await check?.(snapshot)

    const unchanged = current?.id === compiled.id
    const before = unchanged ? snapshot : current && (await loadIntactSnapshot(store, current))
    const changes = changesBetween(before, snapshot)
    const heldSince = uploadedAt ? held?.heldSince : new Date().toISOString()
    if (!(await commit(store, compiled, { model: embedder.id, seen, catalog, heldSince }))) continue

    const { tools, sources, warnings } = catalog
    const durationMs = Date.now() - startedAt
    const report = {
      snapshot: compiled.id,
      tools: tools.length,
      embedded,
      ...changes,
      sources,
      warnings,
      durationMs,
    }
    await saveReport(store, report, { unchanged }).catch((error: unknown) =>
      warnings.push(`The snapshot is published, but its report was not saved: ${messageOf(error)}`),
    )
    return report
  }
  throw new ToolsiftError(
    'conflict',
    `Other builds published to ${store.location} first, ${ATTEMPTS} times. Try again.`,
  )
}

/** Refuses the two mistakes that would otherwise publish quietly. */
export function checkReplacement(
  current: Publication | undefined,
  catalog: Catalog,
  allowEmpty = false,
): void {
  if (catalog.tools.length === 0 && current?.tools && !allowEmpty) {
    const message = `The catalog is empty, and would replace ${current.tools} published tools. Pass --allow-empty if that is meant.`
    throw new ToolsiftError('build_refused', message)
  }
  if (current?.configured && !catalog.configured) {
    const message =
      'The published catalog was built with a config, and this build has none, so its scopes and profiles would be lost. Pass --config; to drop them, pass one that holds only {}.'
    throw new ToolsiftError('build_refused', message)
  }
}

type HeldPointer = Pointer & { heldSince: string }

/** The pointer, of any model, that a person last built or rolled back, if that came after the upload. */
function newestHold(pointers: Record<string, Pointer>, uploadedAt: Date): HeldPointer | undefined {
  return Object.values(pointers)
    .filter(
      (pointer): pointer is HeldPointer =>
        pointer.heldSince !== undefined && new Date(pointer.heldSince) >= uploadedAt,
    )
    .sort((a, b) => Date.parse(b.heldSince) - Date.parse(a.heldSince))[0]
}

/** The catalog that a pointer serves, read back from its snapshot. */
export async function catalogOf(store: Store, pointer: Pointer): Promise<Catalog> {
  const current = pointer.history[0]!
  const snapshot = await loadSnapshot(store, current)
  return {
    tools: allTools(snapshot),
    profiles: new Map(snapshot.profiles),
    instructions: snapshot.instructions,
    configured: current.configured,
    savedListings: await loadListings(store, pointer),
    sources: [],
    warnings: [
      `Took the tools of snapshot ${current.id}, which is newer than the uploaded catalog.`,
    ],
    placeOf: (name) => name,
  }
}
