import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import type { Store } from '../store/store.js'

const ATTEMPTS = 50
/** Writers that collide wait a random time, up to this much for each attempt so far. */
const BACK_OFF_MS = 5

/**
 * Replaces a value with what `change` makes of it, running `change` again whenever another writer
 * gets in first. False if `change` gives up by returning undefined.
 */
export async function compareAndSet(
  store: Store,
  key: string,
  change: (before: Bytes | undefined) => Bytes | undefined | Promise<Bytes | undefined>,
): Promise<boolean> {
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const before = await store.get(key)
    const after = await change(before)
    if (!after) return false
    if (await store.swap(key, before, after)) return true
    await new Promise((resolve) => setTimeout(resolve, Math.random() * BACK_OFF_MS * attempt))
  }
  throw new ToolsiftError('conflict', `Other writers keep changing ${store.location}. Try again.`)
}
