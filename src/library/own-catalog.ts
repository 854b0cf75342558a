import { resolve } from 'node:path'
import { privateSnapshot } from '../build/private-snapshot.js'
import { type CatalogOptions, loadCatalog } from '../catalog/load.js'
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

  async function load(before?: Snapshot): Promise<Required<Served>> {
    const startedAt = Date.now()
    const read = async (stored: Bytes | undefined) => {
      // Nothing tells one program's sources from each other, so one must not stand in for another.
      const catalog = await loadCatalog(options, isShapedInCode(options) ? rememberedHere : stored)
      if (catalog.tools.length > 0 || !before?.toolCount) return catalog
      throw new ToolsiftError(
        'build_refused',
        `The catalog is now empty, and would replace ${before.toolCount} tools.`,
      )
    }
    const { snapshot, catalog, embedded } = await privateSnapshot(read, owner, parts)
    rememberedHere = catalog.remembered
    const { tools, sources, warnings } = catalog
    const changes = changesBetween(before, before ? snapshot : tools)
    const report = {
      snapshot: snapshot.id,
      tools: tools.length,
      embedded,
      ...changes,
      sources,
      warnings,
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
