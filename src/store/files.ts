import { mkdir } from 'node:fs/promises'
import { dirname } from 'node:path'
import { hasCode } from '../common/errors.js'

const LOCKING = {
  realpath: false,
  // A killed writer's lock is taken over once it is this old; the retries outlast that.
  stale: 10_000,
  retries: { retries: 150, minTimeout: 5, maxTimeout: 200, factor: 1.3, randomize: true },
  // The default ends the process. Releasing a lost lock fails, which tells the caller.
  onCompromised() {},
}

/** The last change queued for each path. Waiting in line is far quicker than polling the lock. */
const queues = new Map<string, Promise<unknown>>()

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
  const turn: Promise<T> = (queues.get(path) ?? Promise.resolve()).then(run, run).finally(() => {
    if (queues.get(path) === turn) queues.delete(path)
  })
  queues.set(path, turn)
  return turn
}

/** Readers see the old content or the new, never a part. */
export async function writeWhole(path: string, value: Uint8Array): Promise<void> {
  const { writeFile } = await import('atomically')
  await writeFile(path, value)
}

export function ifPresent<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return undefined
    throw error
  })
}
