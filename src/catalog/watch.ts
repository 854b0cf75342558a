import { once } from 'node:events'
import { basename, resolve } from 'node:path'
import { isIgnored } from './files.js'

/** Editors save in several steps, and a checkout changes many files. */
const SETTLE_MS = 150

/** Calls `onChange` once the files under `paths` have changed and settled. Returns how to stop. */
export async function watchCatalog(
  paths: readonly string[],
  onChange: () => void,
  onError: (error: unknown) => void,
): Promise<() => Promise<void>> {
  const { watch } = await import('chokidar')
  const roots = paths.map((path) => resolve(path))
  const ignored = (path: string) =>
    !roots.includes(resolve(path)) &&
    isIgnored(basename(path)) &&
    roots.some((root) => resolve(path).startsWith(root))
  let timer: NodeJS.Timeout | undefined
  const watcher = watch(roots, { ignoreInitial: true, ignored })
    .on('error', onError)
    .on('all', () => {
      clearTimeout(timer)
      timer = setTimeout(onChange, SETTLE_MS)
    })
  await once(watcher, 'ready')
  return () => {
    clearTimeout(timer)
    return watcher.close()
  }
}
