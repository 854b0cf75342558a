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

/** Takes a SHA-1. If the value has it, marks the value as written and returns 1. */
export const TOUCH = `${PRELUDE}
local held = redis.pcall('GET', value)
if type(held) ~= 'string' or redis.sha1hex(held) ~= ARGV[3] then return 0 end
return markWritten()`

/**
 * Takes the new value, then the expected one if there is one. The fourth key is this swap's
 * receipt, by which a retry learns that the first try won, whatever was written since.
 */
export const SWAP = `${PRELUDE}
if redis.call('EXISTS', KEYS[4]) == 1 then return 1 end
if redis.call('GET', value) ~= (ARGV[4] or false) then return 0 end
redis.call('SET', value, ARGV[3])
redis.call('SET', KEYS[4], 1, 'PX', ${RECEIPT_MS})
return markWritten()`

/** Takes the time after which a write spares the value, if there is one. */
export const REMOVE = `${PRELUDE}
if ARGV[3] and tonumber(redis.call('HGET', times, name) or 0) > tonumber(ARGV[3]) then return 0 end
redis.call('DEL', value)
redis.call('ZREM', names, name)
redis.call('HDEL', times, name)
return 1`

/** Takes the counter's key and its life in milliseconds. */
export const INCREMENT = `
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return count`
