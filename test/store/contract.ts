import fc from 'fast-check'
import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { decodeText, encodeText, sameBytes } from '../../src/common/bytes.js'
import type { Store } from '../../src/index.js'
import { eventually } from '../support/cli.js'

export const HOUR = 3_600_000
export const read = async (store, key) => {
  const value = await store.get(key)
  return value && decodeText(value)
}
export const large = (seed) => new Uint8Array(1024 * 1024).map((_, i) => (i * seed) >> 3)
export const times = (count, work) => Promise.all(Array.from({ length: count }, (_, i) => work(i)))

/** What every store promises. `open` gives an empty one. */
export function keepsTheStoreContract(open) {
  const [one, two] = ['one', 'two'].map(encodeText)
  let store: Store
  beforeEach(() => {
    store = open()
  })
  afterEach(() => vi.useRealTimers())

  it('has nothing at first', async () => {
    expect(await store.get('a/b')).toBeUndefined()
    expect(await store.list('a/')).toEqual([])
    await store.remove('a/b')
  })

  it('gives back any bytes as they were', async () => {
    const examples = ['', '123', 'null', '{"a":1}'].map((text) => [encodeText(text)])
    const roundTrip = async (value) => {
      await store.put('key', value)
      expect([...(await store.get('key'))]).toEqual([...value])
    }
    await fc.assert(fc.asyncProperty(fc.uint8Array(), roundTrip), { numRuns: 30, examples })
  })

  it('stores only the viewed part of a buffer, and replaces a large value', async () => {
    for (const value of [large(3).subarray(5, -7), large(5).subarray(5, -7)]) {
      await store.put('chunk', value)
      expect(sameBytes(await store.get('chunk'), value)).toBe(true)
    }
  })

  it('keeps its own copy', async () => {
    const value = encodeText('one')
    await store.put('key', value)
    value.fill(0)
    ;(await store.get('key')).fill(0)
    expect(await read(store, 'key')).toBe('one')
  })

  it('lists the keys under a prefix at any depth, and no others', async () => {
    const under = ['a/1', 'a/b.bin/2', 'a/z/3']
    for (const key of [...under, 'a', 'ab/1', 'b/a/1', 'a/gone']) await store.put(key, one)
    await store.swap('a/swapped', undefined, one)
    await store.remove('a/gone')
    expect((await store.list('a/')).sort()).toEqual([...under, 'a/swapped'].sort())
  })

  it('lists every key while others are being written', async () => {
    await store.put('a/steady', one)
    let writing = true
    const writes = times(60, (i) => store.put(`a/${i % 6}`, one)).finally(() => {
      writing = false
    })
    while (writing) expect(await store.list('a/')).toContain('a/steady')
    await writes
  })

  it('swaps only from the expected value, and tells an empty value from none', async () => {
    const empty = new Uint8Array()
    expect(await store.swap('key', empty, one)).toBe(false)
    expect(await store.swap('key', undefined, empty)).toBe(true)
    expect(await store.swap('key', undefined, one)).toBe(false)
    expect(await store.swap('key', empty, one)).toBe(true)
    expect(await store.swap('key', two, two)).toBe(false)
    expect(await read(store, 'key')).toBe('one')
  })

  it('lets one of many racing swaps win, even when they write the same value', async () => {
    const wins = await times(20, () => store.swap('key', undefined, one))
    expect(wins.filter(Boolean)).toHaveLength(1)
  })

  it('spares a key that was written lately, when asked to', async () => {
    await store.put('key', one)
    await store.remove('key', { spareMs: HOUR })
    expect(await read(store, 'key')).toBe('one')
    vi.setSystemTime(Date.now() + 2 * HOUR)
    await store.remove('key', { spareMs: HOUR })
    expect(await store.get('key')).toBeUndefined()
  })

  it('counts the same bytes, put again, as a new write', async () => {
    vi.setSystemTime(Date.now() - 2 * HOUR)
    await store.put('chunk', large(3))
    vi.useRealTimers()
    await store.put('chunk', large(3))
    await store.remove('chunk', { spareMs: HOUR })
    expect(await store.get('chunk')).toBeDefined()
  })

  it('serves a cache entry until it expires or is removed, and never lists it', async () => {
    await store.put('a/long', one, { ttlMs: HOUR })
    await store.put('a/short', two, { ttlMs: 20.5 })
    await eventually(async () => expect(await store.get('a/short')).toBeUndefined())
    expect(await read(store, 'a/long')).toBe('one')
    expect(await store.list('a/')).toEqual([])
    await store.remove('a/long')
    expect(await store.get('a/long')).toBeUndefined()
  })

  it('gives each of many racing increments its own count', async () => {
    const counts = await times(50, () => store.increment('a/key', HOUR))
    expect(counts.sort((a, b) => a - b)).toEqual(await times(50, (i) => i + 1))
    expect(await store.increment('a/other', HOUR)).toBe(1)
    expect(await store.get('a/key')).toBeUndefined()
    expect(await store.list('a/')).toEqual([])
  })

  it('ends a counter on time, however often it is incremented', async () => {
    await store.increment('key', 100)
    await eventually(async () => expect(await store.increment('key', HOUR)).toBe(1))
  })
}
