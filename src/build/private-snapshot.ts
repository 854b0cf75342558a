import type { Catalog } from '../catalog/catalog.js'
import { textId } from '../common/hash.js'
import { loadIntactSnapshot, pointerName } from '../snapshot/chunks.js'
import { openSnapshot, type Snapshot } from '../snapshot/open.js'
import { readUsage } from '../state/feedback.js'
import { readRecordOrReset } from '../state/record.js'
import { type Store, storeWithin } from '../store/store.js'
import { commit, recall } from './commit.js'
import { type CompileOptions, compile, inputsId } from './compile.js'
import type { Inputs } from './publish.js'

/**
 * The snapshot of a catalog, from the store or built now. It lives under a pointer of its own, so
 * the published snapshot and other catalogs' are never touched.
 *
 * @param owner Tells this catalog from others in the store, and stays the same when it is edited.
 */
export async function privateSnapshot(
  read: Inputs['read'],
  owner: string,
  options: CompileOptions & { feedbackStore?: Store },
): Promise<{ snapshot: Snapshot; catalog: Catalog; embedded: number }> {
  const model = options.embedder.id
  const own = storeWithin(options.store, `private/${textId(owner)}/`)
  const seen = (await readRecordOrReset(own))?.pointers[pointerName(model)]
  const catalog = await read(await recall(own, seen))
  const usage = await readUsage(options.feedbackStore ?? options.store, model, catalog.warnings)
  const inputs = await inputsId(catalog, usage)

  // With live sources, the pointer must move back too, since the next load recalls from its head.
  const candidates = catalog.remembered ? seen?.history.slice(0, 1) : seen?.history
  const built = candidates?.find((publication) => publication.inputs === inputs)
  const stored = built && (await loadIntactSnapshot(own, built))
  if (stored) return { snapshot: stored, catalog, embedded: 0 }

  const compiled = await compile(catalog, usage, options)
  // Losing to another process is harmless: each serves the catalog that it read.
  await commit(own, compiled, { model, seen, catalog, inputs })
  return {
    snapshot: openSnapshot(compiled.id, compiled.bytes),
    catalog,
    embedded: compiled.embedded,
  }
}
