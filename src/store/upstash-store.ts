import { fromBase64, toBase64 } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import type { Store } from './store.js'
import { connect } from './upstash-connection.js'

export interface UpstashStoreOptions {
  /** The database's REST URL. */
  url: string
  /** Its REST token. */
  token: string
  /** Stores with different prefixes share a database and see nothing of each other. Default: `toolsift`. */
  prefix?: string
  /** The longest that one request may take, with its retry. Default: 10,000. */
  timeoutMs?: number
}

/** From this size, asking whether the store has a value already is worth an extra command. */
const LARGE_BYTES = 64 * 1024
/** Keeps a reply far under Upstash's limit of 10 MB. */
const KEYS_PER_PAGE = 5000

/** A store in Upstash Redis, for Node or a Worker. It sends nothing until it is used. */
export function createUpstashStore({
  url,
  token,
  prefix = 'toolsift',
  timeoutMs = 10_000,
}: UpstashStoreOptions): Store {
  const redis = connect({ url, token, timeoutMs, retries: 1 })
  // A retried increment could count twice.
  const redisOnce = connect({ url, token, timeoutMs, retries: 0 })
  const location = `${redis.host}/${prefix}`

  // An encoded prefix has no colon, so it cannot run on into another's keys.
  const space = encodeURIComponent(prefix)
  const valueKey = (key: string) => `${space}:value:${key}`
  const names = `${space}:names`
  const times = `${space}:times`

  async function change(script: string, key: string, args: string[], moreKeys: string[] = []) {
    const keys = [valueKey(key), names, times, ...moreKeys]
    const outcome = await redis.send(
      ['EVAL', script, keys.length, ...keys, key, Date.now(), ...args],
      isNumber,
    )
    return outcome === 1
  }

  return {
    location,
    async get(key) {
      const text = await redis.send(['GET', valueKey(key)], isTextOrNull)
      if (text === null) return undefined
      const value = fromBase64(text)
      if (value) return value
      throw new ToolsiftError('store_damaged', `"${key}" in ${location} is damaged: not base64.`)
    },
    async put(key, value, { ttlMs } = {}) {
      const text = toBase64(value)
      if (ttlMs !== undefined) {
        await redis.send(['SET', valueKey(key), text, 'PX', wholeMs(ttlMs)], isText)
        return
      }
      const isHeld =
        value.length >= LARGE_BYTES && (await change(TOUCH, key, [String(checksumOf(text))]))
      if (!isHeld) await change(PUT, key, [text])
    },
    swap(key, expected, value) {
      const values = expected ? [value, expected] : [value]
      return change(SWAP, key, values.map(toBase64), [`${space}:swap:${crypto.randomUUID()}`])
    },
    async list(folder) {
      const keys: string[] = []
      for (let after = folder; ; after = keys.at(-1)!) {
        const page = await redis.send(
          ['ZRANGEBYLEX', names, `(${after}`, `(${folder}\u{10FFFF}`, 'LIMIT', 0, KEYS_PER_PAGE],
          isTextList,
        )
        keys.push(...page)
        if (page.length < KEYS_PER_PAGE) return keys
      }
    },
    async remove(key, { spareMs } = {}) {
      await change(REMOVE, key, spareMs ? [String(Date.now() - spareMs)] : [])
    },
    increment: (key, ttlMs) =>
      redisOnce.send(['EVAL', INCREMENT, 1, `${space}:count:${key}`, wholeMs(ttlMs)], isNumber),
  }
}

const CHECKSUM = { factor: 65_599, modulus: 4_294_967_291 }

/** Upstash documents no hash function for scripts, so `TOUCH` works this one out. Base64 comes in fours. */
function checksumOf(text: string): number {
  let sum = 0
  for (let i = 0; i < text.length; i += 4) {
    let word = 0
    for (let j = i; j < i + 4; j++) word = word * 256 + text.charCodeAt(j)
    sum = (sum * CHECKSUM.factor + word) % CHECKSUM.modulus
  }
  return sum
}

/** Redis refuses a life that is a fraction, or not positive. */
const wholeMs = (ms: number) => Math.max(1, Math.ceil(ms))

const isNumber = (result: unknown) => typeof result === 'number'
const isText = (result: unknown) => typeof result === 'string'
const isTextOrNull = (result: unknown) => result === null || typeof result === 'string'
const isTextList = (result: unknown): result is string[] =>
  Array.isArray(result) && result.every(isText)

// None has Upstash's `allow-key-locking` flag, which any other Redis refuses. So each locks the
// database while it runs, and must stay short.

/** How long a swap is remembered: far longer than its retry can take to arrive. */
const RECEIPT_MS = 10 * 60_000

/** What the scripts that change a value have in common. Their own arguments follow. */
const PRELUDE = `
local value, names, times, name, time = KEYS[1], KEYS[2], KEYS[3], ARGV[1], ARGV[2]
local function markWritten()
  redis.call('ZADD', names, 0, name)
  redis.call('HSET', times, name, time)
  return 1
end`

/** Takes the new value. */
export const PUT = `${PRELUDE}
redis.call('SET', value, ARGV[3])
return markWritten()`

/** Takes a checksum. If the value has it, marks the value as written and returns 1. */
const TOUCH = `${PRELUDE}
local held = redis.pcall('GET', value)
if type(held) ~= 'string' or #held % 4 ~= 0 then return 0 end
local sum, byte = 0, string.byte
for i = 1, #held, 4 do
  local a, b, c, d = byte(held, i, i + 3)
  sum = (sum * ${CHECKSUM.factor} + ((a * 256 + b) * 256 + c) * 256 + d) % ${CHECKSUM.modulus}
end
if sum ~= tonumber(ARGV[3]) then return 0 end
return markWritten()`

/**
 * Takes the new value, then the expected one if there is one. The fourth key is this swap's
 * receipt, by which a retry learns that the first try won, whatever was written since.
 */
const SWAP = `${PRELUDE}
if redis.call('EXISTS', KEYS[4]) == 1 then return 1 end
if redis.call('GET', value) ~= (ARGV[4] or false) then return 0 end
redis.call('SET', value, ARGV[3])
redis.call('SET', KEYS[4], 1, 'PX', ${RECEIPT_MS})
return markWritten()`

/** Takes the time after which a write spares the value, if there is one. */
const REMOVE = `${PRELUDE}
if ARGV[3] and tonumber(redis.call('HGET', times, name) or 0) > tonumber(ARGV[3]) then return 0 end
redis.call('DEL', value)
redis.call('ZREM', names, name)
redis.call('HDEL', times, name)
return 1`

/** Takes the counter's key and its life in milliseconds. */
const INCREMENT = `
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return count`
