import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { stat } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { type FSWatcher, watch } from 'chokidar'
import type { CatalogOptions } from '../catalog/catalog.js'
import { isIgnored } from '../catalog/files.js'
import { watchedPaths } from '../catalog/inputs.js'
import { coalesce, inParallel } from '../common/async.js'

/** Editors save in several steps, and a checkout changes many files. */
const SETTLE_MS = 150
/** How often to look whether a path now leads elsewhere. With many files, less often. */
const POLL_MS = 1000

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
  let identity = ''
  let poll: NodeJS.Timeout | undefined
  let isStopped = false

  const ignored = (path: string) =>
    !roots.includes(resolve(path)) &&
    isIgnored(basename(path)) &&
    roots.some((root) => resolve(path).startsWith(root))

  const follow = coalesce(async () => {
    // An edit may name other files. They are watched before they are read, so no edit is missed.
    // A broken file hides which others there are, so those known stay watched.
    const known = roots.filter((path) => existsSync(path))
    const paths = isStopped ? [] : [...new Set([...(await watchedPaths(options)), ...known])].sort()
    const found = await identityOf(paths)
    if (found !== identity) {
      ;[roots, identity] = [paths, found]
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

  // A watcher holds on to the files that it found, and hears nothing when a link above them is re-pointed.
  async function checkLinks(): Promise<void> {
    if ((await identityOf(roots)) !== identity) await follow().catch(onError)
    if (!isStopped)
      poll = setTimeout(checkLinks, Math.min(10, 1 + roots.length / 500) * POLL_MS).unref()
  }

  follow().catch(onError).then(checkLinks)
  return () => {
    isStopped = true
    clearTimeout(poll)
    clearTimeout(timer)
    return follow()
  }
}

/** Changes when a path comes, goes, or leads to another file or folder. */
async function identityOf(paths: readonly string[]): Promise<string> {
  const identities = await inParallel(paths, async (path) => {
    const found = await stat(path, { bigint: true }).catch(() => undefined)
    return `${path} ${found?.dev} ${found?.ino}`
  })
  return identities.join('\n')
}
