import { readdir, readFile, rm, stat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { decodeText, encodeText, sameBytes } from '../common/bytes.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { openExpiringFiles } from './expiring-files.js'
import { ifPresent, underLock, writeWhole } from './files.js'
import type { Store } from './store.js'

/** Tells a value from a lock or a half-written file. */
const SUFFIX = '.bin'

/** A store in a folder, safe to share between processes. The folder is made on the first write. */
export function createFileStore(folder: string): Store {
  const root = resolve(folder)
  const pathOf = (key: string) => join(root, key + SUFFIX)
  // No key holds a `+`, so none can lead into these folders.
  const cached = openExpiringFiles(join(root, '+cache'))
  const counters = openExpiringFiles(join(root, '+counters'))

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

  // A recursive `readdir` fails whole when a lock, which is a folder, goes while it reads.
  async function keysUnder(prefix: string): Promise<string[]> {
    const entries = await ifPresent(readdir(join(root, prefix), { withFileTypes: true }))
    const keys = (entries ?? []).map((entry) => {
      if (entry.isDirectory()) return keysUnder(`${prefix}${entry.name}/`)
      return entry.name.endsWith(SUFFIX) ? prefix + entry.name.slice(0, -SUFFIX.length) : []
    })
    return (await Promise.all(keys)).flat()
  }

  return {
    location: root,
    get: (key) =>
      explained(ifPresent(readFile(pathOf(key))).then((value) => value ?? cached.get(key))),
    async put(key, value, { ttlMs } = {}) {
      if (ttlMs === undefined) await changing(key, (path) => writeWhole(path, value))
      else await explained(cached.update(key, () => ({ value, expiresAt: Date.now() + ttlMs })))
    },
    swap: (key, expected, value) =>
      changing(key, async (path) => {
        const unchanged = sameBytes(await ifPresent(readFile(path)), expected)
        if (unchanged) await writeWhole(path, value)
        return unchanged
      }),
    list: (prefix) => explained(keysUnder(prefix)),
    remove: (key, { spareMs = 0 } = {}) =>
      changing(key, async (path) => {
        const writtenAt = (await ifPresent(stat(path)))?.mtimeMs ?? 0
        if (spareMs === 0 || writtenAt <= Date.now() - spareMs) await rm(path, { force: true })
        await cached.remove(key)
      }),
    async increment(key, ttlMs) {
      const { value } = await explained(
        counters.update(key, (old) => ({
          value: encodeText(String(old ? Number(decodeText(old.value)) + 1 : 1)),
          expiresAt: old?.expiresAt ?? Date.now() + ttlMs,
        })),
      )
      return Number(decodeText(value))
    },
  }
}
