import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises'
import { dirname, join, relative, resolve, sep } from 'node:path'
import { type Bytes, sameBytes } from '../common/bytes.js'
import { hasCode, messageOf, ToolsiftError } from '../common/errors.js'
import type { Store } from './store.js'

/** Tells a value from a lock or a half-written file. */
const SUFFIX = '.bin'

/** A killed writer's lock is taken over once it is `stale` ms old; the retries outlast that. */
const LOCKING = {
  realpath: false,
  stale: 10_000,
  retries: { retries: 150, minTimeout: 5, maxTimeout: 200, factor: 1.3, randomize: true },
}

/** A store in a folder, safe to share between processes. The folder is made on the first write. */
export function createFileStore(folder: string): Store {
  const root = resolve(folder)
  const pathOf = (key: string) => join(root, key + SUFFIX)

  const explained = <T>(work: Promise<T>) =>
    work.catch((cause: unknown) => {
      throw new ToolsiftError(
        'store_unavailable',
        `Cannot use the store ${root}: ${messageOf(cause)}`,
        { cause },
      )
    })
  const changing = <T>(key: string, change: (path: string) => Promise<T>) =>
    explained(underLock(pathOf(key), change))

  return {
    location: root,
    get: (key) => explained(ifPresent(readFile(pathOf(key)))),
    put: (key, value) => changing(key, (path) => write(path, value)),
    swap: (key, expected, value) =>
      changing(key, async (path) => {
        const unchanged = sameBytes(await ifPresent(readFile(path)), expected)
        if (unchanged) await write(path, value)
        return unchanged
      }),
    async list(prefix) {
      const entries = await explained(
        ifPresent(readdir(join(root, prefix), { recursive: true, withFileTypes: true })),
      )
      return (entries ?? [])
        .filter((entry) => entry.name.endsWith(SUFFIX))
        .map((entry) => relative(root, join(entry.parentPath, entry.name)))
        .map((path) => path.slice(0, -SUFFIX.length).replaceAll(sep, '/'))
    },
    remove: (key, { spareMs = 0 } = {}) =>
      changing(key, async (path) => {
        const writtenAt = (await ifPresent(stat(path)))?.mtimeMs ?? 0
        if (spareMs === 0 || writtenAt <= Date.now() - spareMs) await rm(path, { force: true })
      }),
  }
}

// The two libraries load on the first write, which a search on an unchanged catalog never makes.
async function underLock<T>(path: string, change: (path: string) => Promise<T>): Promise<T> {
  const { default: lockfile } = await import('proper-lockfile')
  await mkdir(dirname(path), { recursive: true })
  const release = await lockfile.lock(path, LOCKING)
  try {
    return await change(path)
  } finally {
    await release()
  }
}

async function write(path: string, value: Bytes): Promise<void> {
  const { writeFile } = await import('atomically')
  await writeFile(path, value)
}

function ifPresent<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return undefined
    throw error
  })
}
