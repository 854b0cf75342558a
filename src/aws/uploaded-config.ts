import { LRUCache } from 'lru-cache'
import { ToolsiftError } from '../common/errors.js'
import type { SnapshotUpstream } from '../sources/upstream.js'
import { openUpstream } from '../sources/upstream.js'
import { inScratchFolder, unpackCatalog } from './archive.js'
import type { CatalogBucket } from './bucket.js'

const CHECK_EVERY_MS = 10_000
/** How long the last good config stands while the bucket's cannot be read. */
const STALE_MS = 60 * 60 * 1000
/** A secret that is changed in SSM is in use within this long. */
const VARIABLES_MS = 60_000

/**
 * Runs tools under the config in the stack's bucket, which is looked at within a request, at most
 * every 10 s. Addresses and credentials' names come from there alone, so the right to write to
 * Redis is no way to send a secret elsewhere.
 */
export function followUploadedConfig(
  bucket: CatalogBucket,
  readVariable: (name: string) => Promise<string | undefined>,
  onError: (error: unknown) => void,
): () => Promise<SnapshotUpstream> {
  const values = new LRUCache<string, { value?: string }>({
    max: 1000,
    ttl: VARIABLES_MS,
    // A timer would not run while the instance is frozen.
    ttlResolution: 0,
    fetchMethod: async (name) => ({ value: await readVariable(name) }),
  })
  const variables = async (name: string) => (await values.fetch(name))?.value
  let held: { upstream: SnapshotUpstream; version: string | null; confirmedAt: number } | undefined
  let checkedAt = 0
  let checking: Promise<void> | undefined

  async function check(): Promise<void> {
    const version = await bucket.version()
    if (!held || held.version !== version) {
      const upstream = await inScratchFolder(async (folder) => {
        const { config } = await unpackCatalog((await bucket.download()).archive, folder)
        return openUpstream({
          config,
          variables,
          allowCommands: false,
          logins: 'none',
          documentMs: CHECK_EVERY_MS,
        })
      })
      await held?.upstream.close()
      held = { upstream, version, confirmedAt: 0 }
    }
    held.confirmedAt = Date.now()
  }

  return async () => {
    if (!checking && (!held || Date.now() - checkedAt >= CHECK_EVERY_MS)) {
      checkedAt = Date.now()
      checking = check()
        .catch(onError)
        .finally(() => {
          checking = undefined
        })
    }
    await checking
    if (held && Date.now() - held.confirmedAt < STALE_MS) return held.upstream
    throw new ToolsiftError(
      'no_snapshot',
      'The uploaded config cannot be read, so no tool can run. The server’s log has the cause.',
    )
  }
}
