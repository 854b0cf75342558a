import { type Bytes, sameBytes } from '../common/bytes.js'
import type { Store } from './store.js'

const SWEEP_EVERY_MS = 60_000

/** A store that lasts as long as the process. For read-only disks; every start embeds every tool. */
export function createMemoryStore(): Store {
  const entries = new Map<string, { value: Bytes; writtenAt: number }>()
  const cached = expiringMap<Bytes>()
  const counters = expiringMap<{ count: number }>()
  const write = (key: string, value: Bytes) => {
    entries.set(key, { value: new Uint8Array(value), writtenAt: Date.now() })
  }
  return {
    location: 'memory',
    get: async (key) => (entries.get(key)?.value ?? cached.get(key))?.slice(),
    async put(key, value, { ttlMs } = {}) {
      if (ttlMs === undefined) write(key, value)
      else cached.set(key, new Uint8Array(value), ttlMs)
    },
    async swap(key, expected, value) {
      const unchanged = sameBytes(entries.get(key)?.value, expected)
      if (unchanged) write(key, value)
      return unchanged
    },
    list: async (prefix) => [...entries.keys()].filter((key) => key.startsWith(prefix)),
    async remove(key, { spareMs = 0 } = {}) {
      if ((entries.get(key)?.writtenAt ?? 0) <= Date.now() - spareMs) entries.delete(key)
      cached.delete(key)
    },
    async increment(key, ttlMs) {
      const counter = counters.get(key) ?? counters.set(key, { count: 0 }, ttlMs)
      return ++counter.count
    },
  }
}

/** Writes sweep it, since a timer would keep the store alive. */
function expiringMap<Value>() {
  const entries = new Map<string, { value: Value; expiresAt: number }>()
  let sweptAt = 0
  return {
    get(key: string): Value | undefined {
      const entry = entries.get(key)
      return entry && entry.expiresAt > Date.now() ? entry.value : undefined
    },
    set(key: string, value: Value, ttlMs: number): Value {
      const now = Date.now()
      if (now - sweptAt >= SWEEP_EVERY_MS) {
        sweptAt = now
        for (const [other, { expiresAt }] of entries) if (expiresAt <= now) entries.delete(other)
      }
      entries.set(key, { value, expiresAt: now + ttlMs })
      return value
    },
    delete: (key: string) => entries.delete(key),
  }
}
