import { type Bytes, sameBytes } from '../common/bytes.js'
import type { Store } from './store.js'

/** A store that lasts as long as the process. For read-only disks; every start embeds every tool. */
export function createMemoryStore(): Store {
  const entries = new Map<string, { value: Bytes; writtenAt: number }>()
  const write = (key: string, value: Bytes) => {
    entries.set(key, { value: new Uint8Array(value), writtenAt: Date.now() })
  }
  return {
    location: 'memory',
    get: async (key) => entries.get(key)?.value.slice(),
    put: async (key, value) => write(key, value),
    async swap(key, expected, value) {
      const unchanged = sameBytes(entries.get(key)?.value, expected)
      if (unchanged) write(key, value)
      return unchanged
    },
    list: async (prefix) => [...entries.keys()].filter((key) => key.startsWith(prefix)),
    async remove(key, { spareMs = 0 } = {}) {
      if ((entries.get(key)?.writtenAt ?? 0) <= Date.now() - spareMs) entries.delete(key)
    },
  }
}
