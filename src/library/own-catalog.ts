import { resolve } from 'node:path'
import { privateSnapshot } from '../build/private-snapshot.js'
import { type CatalogOptions, loadCatalog } from '../catalog/load.js'
import { ToolsiftError } from '../common/errors.js'
import type { Served } from '../search/served.js'
import type { Parts } from './parts.js'

/** What a load of the catalog did. */
export interface Loaded {
  snapshot: string
  tools: number
  /** How many tools needed the model. */
  embedded: number
  warnings: string[]
}

export interface OwnCatalog {
  served(): Served
  loaded(): Loaded
  reload(): Promise<Loaded>
}

/** Serves a catalog that this process reads itself, from a private snapshot. */
export async function openOwnCatalog(options: CatalogOptions, parts: Parts): Promise<OwnCatalog> {
  const paths = [options.catalog ?? []].flat().map((path) => resolve(path))
  // Tools in code have no path, so they belong to the program that defines them.
  const owner = JSON.stringify([paths.sort(), options.tools && process.argv[1]])

  async function load(toolsBefore: number): Promise<{ served: Served; loaded: Loaded }> {
    const catalog = await loadCatalog(options)
    if (catalog.tools.length === 0 && toolsBefore > 0) {
      throw new ToolsiftError(
        'build_refused',
        `The catalog is now empty, and would replace ${toolsBefore} tools.`,
      )
    }
    const { snapshot, embedded } = await privateSnapshot(catalog, owner, parts)
    return {
      served: { snapshot, profiles: snapshot.profiles, degraded: [] },
      loaded: {
        snapshot: snapshot.id,
        tools: snapshot.toolCount,
        embedded,
        warnings: catalog.warnings,
      },
    }
  }

  let current = await load(0)
  let queue: Promise<unknown> = Promise.resolve()

  async function replace(): Promise<Loaded> {
    try {
      current = await load(current.loaded.tools)
      return current.loaded
    } catch (error) {
      current = { ...current, served: { ...current.served, degraded: ['catalog_invalid'] } }
      throw error
    }
  }

  return {
    served: () => current.served,
    loaded: () => current.loaded,
    reload() {
      // One at a time, so that an older reading never lands after a newer one.
      const replacing = queue.then(replace, replace)
      queue = replacing
      return replacing
    },
  }
}
