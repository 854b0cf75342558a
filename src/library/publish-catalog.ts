import { type AccessChanges, accessChanges } from '../access/changes.js'
import { NO_VERSION, storedVersion, withStoredProfiles } from '../admin/versions.js'
import { recall } from '../build/commit.js'
import {
  checkReplacement,
  type Held,
  type Inputs,
  type PublishOptions,
  publish,
} from '../build/publish.js'
import { type CatalogOptions, loadCatalog } from '../catalog/load.js'
import { ToolsiftError } from '../common/errors.js'
import { evaluate } from '../search/evaluate.js'
import type { LabelledQuery } from '../search/labels.js'
import { createQueryEncoder } from '../search/query-encoder.js'
import { createSearchService } from '../search/service.js'
import { pointerName } from '../snapshot/chunks.js'
import type { Snapshot } from '../snapshot/open.js'
import { type BuildReport, changesBetween } from '../snapshot/report.js'
import { readPointer } from '../state/pointer.js'
import { type PartOptions, type Parts, withParts } from './parts.js'

type BuildOptions = Omit<PartOptions, 'feedbackStore'> &
  Pick<PublishOptions, 'allowEmpty' | 'signal'>

export interface PublishCatalogOptions
  extends CatalogOptions,
    BuildOptions,
    Pick<PublishOptions, 'force'> {
  /** Refuses to publish if recall@5 on these queries is below `minRecall`. */
  gate?: { queries: readonly LabelledQuery[]; minRecall: number }
}

export interface PublishUploadOptions extends BuildOptions {
  /** Fetches the newest upload. It is called again if another build publishes first. */
  download: () => Promise<CatalogOptions & { uploadedAt: Date }>
}

export type Preview = Omit<BuildReport, 'snapshot' | 'embedded' | 'durationMs'> & {
  access: AccessChanges
}

/** What `toolsift build` does: makes a catalog the one that the store's followers serve. */
export function publishCatalog(options: PublishCatalogOptions): Promise<BuildReport> {
  return withParts(options, async (parts) => {
    const { allowEmpty, signal, force, gate } = options
    const check = gate && ((snapshot: Snapshot) => checkRecall(snapshot, gate, parts))
    // Only an upload can be held.
    return (await publish({
      ...parts,
      allowEmpty,
      signal,
      force,
      check,
      inputs: () => inputsOf(options),
    })) as BuildReport
  })
}

/** An automatic build. It never undoes a `build` or `rollback` that is newer than the upload. */
export function publishUpload(options: PublishUploadOptions): Promise<BuildReport | Held> {
  const { download, allowEmpty, signal } = options
  const inputs = async () => {
    const upload = await download()
    return { ...inputsOf(upload), uploadedAt: upload.uploadedAt }
  }
  return withParts(options, (parts) => publish({ ...parts, allowEmpty, signal, inputs }))
}

/** What a build would change. It embeds and writes nothing. */
export function previewCatalog(options: CatalogOptions & BuildOptions): Promise<Preview> {
  return withParts(options, async ({ store, embedder }) => {
    const pointer = await readPointer(store, pointerName(embedder.id))
    const current = pointer?.history[0]
    const catalog = await loadCatalog(options, await recall(store, pointer))
    checkReplacement(current, catalog, options.allowEmpty)
    const before = (current && (await storedVersion(store, current))) ?? NO_VERSION
    const { tools, sources, warnings } = catalog
    const access = accessChanges(before, await withStoredProfiles(store, catalog))
    return {
      tools: tools.length,
      ...changesBetween(before.tools, tools),
      sources,
      warnings,
      access,
    }
  })
}

function inputsOf(options: CatalogOptions): Inputs {
  return { read: (remembered) => loadCatalog(options, remembered) }
}

async function checkRecall(
  snapshot: Snapshot,
  gate: NonNullable<PublishCatalogOptions['gate']>,
  { embedder, feedbackStore, onProgress }: Parts,
): Promise<void> {
  const service = createSearchService({
    served: () => ({ snapshot, degraded: [] }),
    encoder: createQueryEncoder(embedder),
    feedbackStore,
    defaultCaller: { scopes: snapshot.scopes },
  })
  const { recallAt5, misses } = await evaluate(service, gate.queries, onProgress)
  if (recallAt5 >= gate.minRecall) return
  const message = `Nothing was published: recall@5 is ${recallAt5.toFixed(3)}, below ${gate.minRecall}. \`toolsift eval\` shows the ${misses.length} queries that miss.`
  throw new ToolsiftError('build_refused', message)
}
