import { once } from 'node:events'
import { basename, resolve } from 'node:path'
import { type FSWatcher, watch } from 'chokidar'
import type { CatalogOptions } from '../catalog/catalog.js'
import { isIgnored } from '../catalog/files.js'
import { watchedPaths } from '../catalog/inputs.js'
import { coalesce } from '../common/async.js'

/** Editors save in several steps, and a checkout changes many files. */
const SETTLE_MS = 150

/**
 * Calls `reload` whenever a catalog's files have changed and settled, and once at the start, for
 * any edit made before the watch began. Returns how to stop.
 */
export function watchCatalog(
  options: CatalogOptions,
  reload: () => Promise<void>,
  onError: (error: unknown) => void,
): () => Promise<void> {
  let roots: string[] = []
  let watcher: FSWatcher | undefined
  let timer: NodeJS.Timeout | undefined
  let isStopped = false

  const ignored = (path: string) =>
    !roots.includes(resolve(path)) &&
    isIgnored(basename(path)) &&
    roots.some((root) => resolve(path).startsWith(root))

  const follow = coalesce(async () => {
    // An edit may name other files. They are watched before they are read, so no edit is missed.
    const paths = isStopped ? [] : await watchedPaths(options)
    if (paths.join() !== roots.join()) {
      roots = paths
      await watcher?.close()
      if (roots.length === 0) return
      watcher = watch(roots, { ignoreInitial: true, ignored })
        .on('error', onError)
        .on('all', onChange)
      await once(watcher, 'ready')
    }
    if (!isStopped) await reload()
  })

  function onChange(): void {
    clearTimeout(timer)
    timer = setTimeout(() => follow().catch(onError), SETTLE_MS)
  }

  follow().catch(onError)
  return () => {
    isStopped = true
    clearTimeout(timer)
    return follow()
  }
}
