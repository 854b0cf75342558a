import { readFile, stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { Catalog, CatalogOptions } from '../catalog/catalog.js'
import { findCatalogFiles } from '../catalog/files.js'
import { lazy } from '../common/async.js'
import { encodeJson } from '../common/bytes.js'
import { contentId, textId } from '../common/hash.js'
import { LIMITS } from '../common/limits.js'
import { BUILD } from '../common/version.generated.js'
import { loadIntactSnapshot, pointerName } from '../snapshot/chunks.js'
import type { Snapshot } from '../snapshot/open.js'
import { openSnapshot } from '../snapshot/open.js'
import { readUsage } from '../state/feedback.js'
import { readRecordOrReset } from '../state/record.js'
import type { Store } from '../store/store.js'
import { storeWithin } from '../store/store.js'
import { commit, loadListings } from './commit.js'
import { compile } from './compile.js'
import type { Resources } from './resources.js'

/**
 * The snapshots that one catalog was built into. They lie under a pointer of their own, so the
 * published snapshot and other catalogs' are never touched.
 *
 * @param name Tells this catalog from others in the store, and stays the same when it is edited.
 */
export async function openSnapshotCache(name: string, resources: Resources) {
  const { feedbackStore, embedder } = resources
  const store = storeWithin(resources.store, `private/${textId(name)}/`)
  const warnings: string[] = []
  const [record, usage] = await Promise.all([
    readRecordOrReset(store),
    readUsage(feedbackStore, embedder.id, warnings),
  ])
  const seen = record?.pointers[pointerName(embedder.id)]
  /** The same whenever a build would give the same snapshot. */
  const keyOf = (content: unknown) =>
    contentId(encodeJson([BUILD, embedder.weights, content, usage]))

  function find(key: string, history = seen?.history) {
    const built = history?.find(({ inputs }) => inputs === key)
    return built && loadIntactSnapshot(store, built)
  }

  return {
    warnings,
    /** The live sources' tools, as the last build saw them. */
    listings: () => loadListings(store, seen),
    /** The snapshot of files that have not changed, found without parsing them. */
    find: async (files: Fingerprint) => find(await keyOf(files)),

    /** The catalog's snapshot, from the cache or built now. With `files`, `find` can find it later. */
    async build(
      catalog: Catalog,
      files?: Fingerprint,
    ): Promise<{ snapshot: Snapshot; embedded: number }> {
      const { tools, profiles, savedListings } = catalog
      const inputs = await keyOf(
        files ?? [tools, [...profiles], savedListings && (await contentId(savedListings))],
      )
      // The next start takes saved listings from the newest entry, so an older hit is committed again.
      const cached = await find(inputs, savedListings && seen?.history.slice(0, 1))
      if (cached) return { snapshot: cached, embedded: 0 }
      const compiled = await compile(catalog, usage, resources)
      // Losing to another process is harmless: each serves the catalog that it read.
      await commit(store, compiled, { model: embedder.id, seen, catalog, inputs })
      return { snapshot: openSnapshot(compiled.id, compiled.bytes), embedded: compiled.embedded }
    },
  }
}

export type SnapshotCache = Awaited<ReturnType<typeof openSnapshotCache>>

/** Each file of a catalog, with its source and the id of its content. */
export type Fingerprint = [path: string, source: string | undefined, content: string][]

/**
 * Identifies a catalog without parsing it. Undefined unless it is local files alone, all readable;
 * loading it then says what is wrong.
 */
export async function fingerprintFiles({
  catalog = [],
  config,
  tools,
  sources,
}: CatalogOptions): Promise<Fingerprint | undefined> {
  if (config !== undefined || tools || sources) return undefined
  const fingerprint: Fingerprint = []
  try {
    for (const entry of [catalog].flat()) {
      for (const { path, source } of await findCatalogFiles(entry)) {
        const file = await stat(path)
        // A pipe can be read only once.
        if (!file.isFile() || file.size > LIMITS.catalogFileBytes) return undefined
        fingerprint.push([path, source, await contentId(await readFile(path))])
      }
    }
    return fingerprint
  } catch {
    return undefined
  }
}

/** Whether a fingerprint covers every file that was read, and none of them has changed since. */
export async function isStillTrue(
  fingerprint: Fingerprint,
  filesRead: readonly string[],
  options: CatalogOptions,
): Promise<boolean> {
  const covered = new Set(fingerprint.map(([path]) => path))
  return (
    filesRead.every((file) => covered.has(file)) &&
    JSON.stringify(await fingerprintFiles(options)) === JSON.stringify(fingerprint)
  )
}

/** What is given in code has no path, so it belongs to the program that defines it. */
export function cacheNameOf(options: CatalogOptions & { gateway?: boolean }): string {
  const { catalog = [], config, sources, tools, gateway } = options
  if (gateway && typeof config === 'string') return `gateway:${resolve(config)}`
  const paths = [catalog, typeof config === 'string' ? config : []]
    .flat()
    .map((path) => resolve(path))
  const given = Object.entries({ ...(typeof config === 'object' && config.sources), ...sources })
  const inCode = tools || hasSourcesInCode(options)
  return JSON.stringify([paths.sort(), inCode && process.argv[1], ...given])
}

function hasSourcesInCode({ config, sources, variables }: CatalogOptions): boolean {
  return sources !== undefined || variables !== undefined || typeof config === 'object'
}

const claims = new Map<string, { open: number; isContested: boolean }>()

/**
 * Says whether a cache's stored listings are this catalog's own. A function has only its name to go
 * by. If two catalogs that look alike are open at once, as for two tenants, one's tools must never
 * stand in for the other's, so neither stores any.
 */
export function claimCacheName(options: CatalogOptions, { location }: Store) {
  const key = `${location} ${cacheNameOf(options)}`
  const claim = claims.get(key) ?? { open: 0, isContested: false }
  if (hasSourcesInCode(options)) claims.set(key, claim)
  if (++claim.open > 1) claim.isContested = true
  const release = lazy(() => --claim.open === 0 && !claim.isContested && claims.delete(key))
  return { isOwn: () => !claim.isContested, release }
}
