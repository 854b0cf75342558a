import { resolve } from 'node:path'
import { privateSnapshot, stampedSnapshot } from '../build/private-snapshot.js'
import type { Catalog } from '../catalog/catalog.js'
import type { CatalogOptions } from '../catalog/options.js'
import { type Stamp, stampOf } from '../catalog/stamp.js'
import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import type { Served } from '../search/served.js'
import type { Snapshot } from '../snapshot/open.js'
import { type BuildReport, changesBetween } from '../snapshot/report.js'
import type { Parts } from './parts.js'

export interface OwnCatalog {
  served(): Required<Served>
  /** Reads the catalog again. If that fails, it throws, and the last good one keeps serving. */
  reload(): Promise<BuildReport>
}

export function namesCatalog({ catalog, config, tools, sources }: CatalogOptions): boolean {
  return [catalog, config, tools, sources].some((given) => given !== undefined)
}

/** Serves a catalog that this process reads itself, from a private snapshot. */
export async function openOwnCatalog(options: CatalogOptions, parts: Parts): Promise<OwnCatalog> {
  const owner = ownerOf(options)
  let rememberedHere: Bytes | undefined

  async function read(stored: Bytes | undefined, stamp: Stamp | undefined, before?: Snapshot) {
    const { loadCatalog } = await import('../catalog/load.js')
    // Nothing tells one program's sources from each other, so one must not stand in for another.
    const catalog = await loadCatalog(options, isShapedInCode(options) ? rememberedHere : stored)
    if (catalog.tools.length === 0 && before?.toolCount) {
      throw new ToolsiftError(
        'build_refused',
        `The catalog is now empty, and would replace ${before.toolCount} tools.`,
      )
    }
    return {
      ...catalog,
      stamp: stamp && (await vouchesFor(stamp, catalog, options)) ? stamp : undefined,
    }
  }

  async function open(before?: Snapshot) {
    const stamp = await stampOf(options)
    const unchanged = stamp && (await stampedSnapshot(stamp, owner, parts))
    if (unchanged?.toolCount) return { snapshot: unchanged, embedded: 0, sources: [], warnings: [] }
    const { snapshot, catalog, embedded } = await privateSnapshot(
      (stored) => read(stored, stamp, before),
      owner,
      parts,
    )
    rememberedHere = catalog.remembered
    return { snapshot, embedded, sources: catalog.sources, warnings: catalog.warnings }
  }

  async function load(before?: Snapshot): Promise<Required<Served>> {
    const startedAt = Date.now()
    const { snapshot, ...outcome } = await open(before)
    const changes = changesBetween(before, snapshot)
    const report = {
      snapshot: snapshot.id,
      tools: snapshot.toolCount,
      ...outcome,
      ...changes,
      durationMs: Date.now() - startedAt,
    }
    return { snapshot, degraded: [], report }
  }

  let current = await load()
  let queue: Promise<unknown> = Promise.resolve()

  async function replace(): Promise<BuildReport> {
    try {
      current = await load(current.snapshot)
      return current.report
    } catch (error) {
      current = { ...current, degraded: ['catalog_invalid'] }
      throw error
    }
  }

  return {
    served: () => current,
    reload() {
      // One at a time, so that an older reading never lands after a newer one.
      const replacing = queue.then(replace, replace)
      queue = replacing
      return replacing
    },
  }
}

/** Whether the stamp covers all that was read, still holds, and would hide no warning next time. */
async function vouchesFor(
  stamp: Stamp,
  { files = [], warnings }: Catalog,
  options: CatalogOptions,
): Promise<boolean> {
  const stamped = new Set(stamp.map(([path]) => path))
  const isWhole = warnings.length === 0 && files.every((file) => stamped.has(file))
  return isWhole && JSON.stringify(await stampOf(options)) === JSON.stringify(stamp)
}

/** What is given in code has no path, so it belongs to the program that defines it. */
function ownerOf(options: CatalogOptions): string {
  const { catalog = [], config, tools } = options
  const paths = [catalog, typeof config === 'string' ? config : []]
    .flat()
    .map((path) => resolve(path))
  const inCode = tools || isShapedInCode(options)
  return JSON.stringify([paths.sort(), inCode && process.argv[1]])
}

function isShapedInCode({ config, sources, variables }: CatalogOptions): boolean {
  return sources !== undefined || variables !== undefined || typeof config === 'object'
}
