import { bytesToHex } from '@noble/hashes/utils.js'
import { encodeText } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { fromBase64, toBase64 } from './base64.js'
import type { Store } from './store.js'
import { connect } from './upstash-connection.js'
import { INCREMENT, PUT, REMOVE, SWAP, TOUCH } from './upstash-scripts.js'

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
      const isHeld = value.length >= LARGE_BYTES && (await change(TOUCH, key, [await sha1(text)]))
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

/** The only hash that Redis's Lua has. */
async function sha1(text: string): Promise<string> {
  return bytesToHex(new Uint8Array(await crypto.subtle.digest('SHA-1', encodeText(text))))
}

/** Redis refuses a life that is a fraction, or not positive. */
const wholeMs = (ms: number) => Math.max(1, Math.ceil(ms))

const isNumber = (result: unknown) => typeof result === 'number'
const isText = (result: unknown) => typeof result === 'string'
const isTextOrNull = (result: unknown) => result === null || typeof result === 'string'
const isTextList = (result: unknown): result is string[] =>
  Array.isArray(result) && result.every(isText)
