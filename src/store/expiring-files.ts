import { readdir, readFile, rm } from 'node:fs/promises'
import { dirname, extname, join } from 'node:path'
import { type Bytes, bytesOf, joinBytes } from '../common/bytes.js'
import { textId } from '../common/hash.js'
import { inParallel } from '../common/parallel.js'
import { ifPresent, underLock, writeWhole } from './files.js'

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
export function openExpiringFiles(root: string): ExpiringFiles {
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
