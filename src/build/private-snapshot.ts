import type { Catalog } from '../catalog/catalog.js'
import type { Stamp } from '../catalog/stamp.js'
import { encodeJson } from '../common/bytes.js'
import { contentId, textId } from '../common/hash.js'
import { BUILD } from '../common/version.generated.js'
import { loadIntactSnapshot, pointerName } from '../snapshot/chunks.js'
import { openSnapshot, type Snapshot } from '../snapshot/open.js'
import { readUsage } from '../state/feedback.js'
import { type Publication, readRecordOrReset } from '../state/record.js'
import { type Store, storeWithin } from '../store/store.js'
import { commit, recall } from './commit.js'
import { type CompileOptions, compile } from './compile.js'
import type { Inputs } from './publish.js'

type Options = CompileOptions & { feedbackStore?: Store }

/**
 * The snapshot of a catalog, from the store or built now. It lives under a pointer of its own, so
 * the published snapshot and other catalogs' are never touched.
 *
 * @param read With a `stamp`, the snapshot is kept under that, for `stampedSnapshot` to find.
 * @param owner Tells this catalog from others in the store, and stays the same when it is edited.
 */
export async function privateSnapshot(
  read: (...remembered: Parameters<Inputs['read']>) => Promise<Catalog & { stamp?: Stamp }>,
  owner: string,
  options: Options,
): Promise<{ snapshot: Snapshot; catalog: Catalog; embedded: number }> {
  const { own, seen, usage, warnings, idOf, find } = await openShelf(owner, options)
  const catalog = await read(await recall(own, seen))
  const { stamp, tools, profiles, remembered } = catalog
  catalog.warnings.push(...warnings)
  const inputs = await idOf(
    stamp ?? [tools, [...profiles], remembered && (await contentId(remembered))],
  )

  // With live sources, the pointer must move back too, since the next load recalls from its head.
  const stored = await find(inputs, remembered ? seen?.history.slice(0, 1) : seen?.history)
  if (stored) return { snapshot: stored, catalog, embedded: 0 }

  const compiled = await compile(catalog, usage, options)
  // Losing to another process is harmless: each serves the catalog that it read.
  await commit(own, compiled, { model: options.embedder.id, seen, catalog, inputs })
  return {
    snapshot: openSnapshot(compiled.id, compiled.bytes),
    catalog,
    embedded: compiled.embedded,
  }
}

/** The snapshot of files that have not changed, found without parsing them. */
export async function stampedSnapshot(
  stamp: Stamp,
  owner: string,
  options: Options,
): Promise<Snapshot | undefined> {
  const { seen, warnings, idOf, find } = await openShelf(owner, options)
  return warnings.length > 0 ? undefined : find(await idOf(stamp), seen?.history)
}

async function openShelf(owner: string, { store, feedbackStore = store, embedder }: Options) {
  const own = storeWithin(store, `private/${textId(owner)}/`)
  const warnings: string[] = []
  const [record, usage] = await Promise.all([
    readRecordOrReset(own),
    readUsage(feedbackStore, embedder.id, warnings),
  ])
  return {
    own,
    seen: record?.pointers[pointerName(embedder.id)],
    usage,
    warnings,
    /** The same whenever a build would give the same snapshot. */
    idOf: (catalog: unknown) => contentId(encodeJson([BUILD, catalog, usage])),
    async find(inputs: string, history: readonly Publication[] = []) {
      const built = history.find((publication) => publication.inputs === inputs)
      return built && loadIntactSnapshot(own, built)
    },
  }
}
