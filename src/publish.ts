import { accessChanges } from './access/changes.js'
import { loadListings } from './build/commit.js'
import { loadCatalog } from './build/open-catalog.js'
import {
  checkReplacement,
  type Held,
  type Inputs,
  type PublishOptions,
  publish,
} from './build/publish.js'
import { type ResourceOptions, type Resources, withResources } from './build/resources.js'
import type { CatalogOptions } from './catalog/catalog.js'
import { ToolsiftError } from './common/errors.js'
import { createEngine } from './engine.js'
import type { LabelledQuery } from './quality/evaluate.js'
import { evaluate } from './quality/evaluate.js'
import type { AccessChanges, BuildReport } from './schema/replies.js'
import { pointerName } from './snapshot/chunks.js'
import type { Snapshot } from './snapshot/open.js'
import { changesBetween } from './snapshot/report.js'
import { EMPTY_CATALOG, readPointer, storedVersion, withStoredProfiles } from './state/pointers.js'

type BuildOptions = Omit<ResourceOptions, 'feedbackStore'> &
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
  return withResources(options, async (resources) => {
    const { allowEmpty, signal, force, gate } = options
    const check = gate && ((snapshot: Snapshot) => checkRecall(snapshot, gate, resources))
    // `publish` gives way only when it builds an upload, so this is always a report.
    return (await publish({
      ...resources,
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
  return withResources(options, (resources) =>
    publish({ ...resources, allowEmpty, signal, inputs }),
  )
}

/** What a build would change. It embeds and writes nothing. */
export function previewCatalog(options: CatalogOptions & BuildOptions): Promise<Preview> {
  return withResources(options, async ({ store, embedder }) => {
    const pointer = await readPointer(store, pointerName(embedder.id))
    const current = pointer?.history[0]
    const catalog = await loadCatalog(options, await loadListings(store, pointer))
    checkReplacement(current, catalog, options.allowEmpty)
    const before = (current && (await storedVersion(store, current))) ?? EMPTY_CATALOG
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
  return { read: (savedListings) => loadCatalog(options, savedListings) }
}

async function checkRecall(
  snapshot: Snapshot,
  gate: NonNullable<PublishCatalogOptions['gate']>,
  { store, embedder, onProgress }: Resources,
): Promise<void> {
  const catalog = { served: () => ({ snapshot, degraded: [] }) }
  const { search } = createEngine({ store, model: embedder, catalog, scopes: snapshot.scopes })
  const { recallAt5, misses } = await evaluate(search, gate.queries, onProgress)
  if (recallAt5 >= gate.minRecall) return
  const message = `Nothing was published: recall@5 is ${recallAt5.toFixed(3)}, below ${gate.minRecall}. \`toolsift eval\` shows the ${misses.length} queries that miss.`
  throw new ToolsiftError('build_refused', message)
}
