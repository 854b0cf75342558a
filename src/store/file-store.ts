import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises'
import { dirname, extname, join, resolve } from 'node:path'
import { createQueues, inParallel } from '../common/async.js'
import {
  type Bytes,
  bytesOf,
  decodeText,
  encodeText,
  joinBytes,
  sameBytes,
} from '../common/bytes.js'
import { hasCode, messageOf, ToolsiftError } from '../common/errors.js'
import { textId } from '../common/hash.js'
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

interface Entry {
  value: Bytes
  expiresAt: number
}

export interface ExpiringFiles {
  get(key: string): Promise<Bytes | undefined>
  /** Replaces the entry in one step. `change` is given the old one unless that has expired. */
  update(key: string, change: (old: Entry | undefined) => Entry): Promise<Entry>
  remove(key: string): Promise<void>
}

const SWEEP_EVERY_MS = 10 * 60_000
const EXPIRY_BYTES = 8

/**
 * Entries that expire, a file each. They are spread over 16 folders, and now and then a write
 * sweeps its own, so that no one write pays for them all.
 */
function openExpiringFiles(root: string): ExpiringFiles {
  const sweptAt = new Map<string, number>()
  const pathOf = (key: string) => {
    const id = textId(key)
    return join(root, id[0]!, id)
  }

  async function sweep(folder: string): Promise<void> {
    if (Date.now() - (sweptAt.get(folder) ?? 0) < SWEEP_EVERY_MS) return
    sweptAt.set(folder, Date.now())
    // Only locks and half-written files have an extension.
    const names = (await readdir(folder)).filter((name) => !extname(name))
    await inParallel(names, async (name) => {
      if (await readLive(join(folder, name))) return
      await underLock(join(folder, name), async (path) => {
        if (!(await readLive(path))) await rm(path, { force: true })
      })
    })
  }

  return {
    get: async (key) => (await readLive(pathOf(key)))?.value,
    async update(key, change) {
      const path = pathOf(key)
      const written = await underLock(path, async () => {
        const entry = change(await readLive(path))
        const content = joinBytes([bytesOf(Float64Array.of(entry.expiresAt)), entry.value])
        await writeWhole(path, content)
        return entry
      })
      await sweep(dirname(path))
      return written
    },
    remove: (key) => rm(pathOf(key), { force: true }),
  }
}

async function readLive(path: string): Promise<Entry | undefined> {
  const file = await ifPresent(readFile(path))
  if (!file || file.length < EXPIRY_BYTES) return undefined
  const expiresAt = file.readDoubleLE()
  if (!(expiresAt > Date.now())) return undefined
  return { expiresAt, value: new Uint8Array(file.subarray(EXPIRY_BYTES)) }
}

const LOCKING = {
  realpath: false,
  // A killed writer's lock is taken over once it is this old; the retries outlast that.
  stale: 10_000,
  retries: { retries: 150, minTimeout: 5, maxTimeout: 200, factor: 1.3, randomize: true },
  // The default ends the process. Releasing a lost lock fails, which tells the caller.
  onCompromised() {},
}

/** Waiting in line is far quicker than polling the lock. */
const inTurn = createQueues()

/** Runs `change` while no other process, and no other caller in this one, changes the path. */
export function underLock<T>(path: string, change: (path: string) => Promise<T>): Promise<T> {
  const run = async () => {
    // The libraries load on the first write, which a search on an unchanged catalog never makes.
    const { default: lockfile } = await import('proper-lockfile')
    await mkdir(dirname(path), { recursive: true })
    const release = await lockfile.lock(path, LOCKING)
    try {
      return await change(path)
    } finally {
      await release()
    }
  }
  return inTurn(path, run)
}

/** Readers see the old content or the new, never a part. */
async function writeWhole(path: string, value: Uint8Array): Promise<void> {
  const { writeFile } = await import('atomically')
  await writeFile(path, value)
}

function ifPresent<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return undefined
    throw error
  })
}
