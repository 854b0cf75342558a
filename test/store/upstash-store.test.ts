import { randomUUID } from 'node:crypto'
import { inspect } from 'node:util'
import { build } from 'esbuild'
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest'
import { encodeText, fromBase64, sameBytes, toBase64 } from '../../src/common/bytes.js'
import { createUpstashStore } from '../../src/index.js'
import { describeWith } from '../support/optional.js'
import { startUpstash, type Upstash } from '../support/redis.js'
import { HOUR, keepsTheStoreContract, large, read, times } from './contract.js'

const [one, two] = ['one', 'two'].map(encodeText)

describeWith('redis-server', 'the Upstash store', () => {
  let upstash: Upstash
  const open = (options) => createUpstashStore({ ...upstash, ...options })
  beforeAll(async () => {
    upstash = await startUpstash()
  })
  beforeEach(async () => {
    upstash.fault(undefined)
    upstash.commands.length = 0
    await upstash.redis('FLUSHALL')
  })
  afterAll(() => upstash.close())

  keepsTheStoreContract(() => open({ prefix: randomUUID() }))

  it('keeps deployments apart, even when one prefix begins with another', async () => {
    const prefixes = ['app', 'app2', 'app:value:a/', 'app:value', 'app/a', 'app%3Avalue', 'app*']
    for (const prefix of prefixes) {
      const store = open({ prefix })
      expect(await store.list('a/')).toEqual([])
      expect(await store.swap('a/key', undefined, encodeText(prefix))).toBe(true)
      expect(await store.increment('key', HOUR)).toBe(1)
    }
    for (const prefix of prefixes) expect(await read(open({ prefix }), 'a/key')).toBe(prefix)
  })

  it('sends one command to get, cache, count or list', async () => {
    const store = open()
    await store.get('key')
    await store.put('key', one, { ttlMs: HOUR })
    await store.increment('key', HOUR)
    await store.list('a/')
    expect(upstash.commands.map(([name]) => name)).toEqual(['GET', 'SET', 'EVAL', 'ZRANGEBYLEX'])
  })

  it('moves more at once than one request may hold', async () => {
    const store = open()
    const chunk = large(3)
    await times(12, (i) => store.put(`chunks/${i}`, chunk))
    const chunks = await times(12, (i) => store.get(`chunks/${i}`))
    expect(chunks.every((each) => sameBytes(each, chunk))).toBe(true)
  })

  it('lists more keys than one page holds', async () => {
    const keys = await times(12_000, (i) => `a/${i}`)
    await upstash.redis('ZADD', 'toolsift:names', ...keys.flatMap((key) => [0, key]))
    expect(await open().list('a/')).toEqual(keys.sort())
  })

  it('does not upload a large value that the store already holds', async () => {
    await open().put('chunk', large(3))
    upstash.commands.length = 0
    await open().put('chunk', large(3))
    expect(upstash.commands.flat().join('').length).toBeLessThan(1000)
  })

  it.each([
    ['altered', ['SETRANGE', 'toolsift:value:chunk', 4000, 'AAAAAAAA']],
    ['evicted', ['DEL', 'toolsift:value:chunk']],
  ])('mends a large value that was %s', async (_, damage) => {
    await open().put('chunk', large(3))
    await upstash.redis(...damage)
    await open().put('chunk', large(3))
    expect(sameBytes(await open().get('chunk'), large(3))).toBe(true)
  })

  it.each(['not base64', 'ab!dabcd', 'abc', '====', 'ab==abcd'])(
    'reports the value "%s" as damage',
    async (garbage) => {
      await upstash.redis('SET', 'toolsift:value:key', garbage)
      await expect(open().get('key')).rejects.toMatchObject({ code: 'store_damaged' })
    },
  )

  describe('when a call fails', () => {
    const secret = encodeText('confidential'.repeat(1000))

    async function expectOutage(call, reason) {
      const error = await call.catch((thrown) => thrown)
      expect(error).toMatchObject({ code: 'store_unavailable' })
      expect(error.message).toMatch(reason)
      expect(error.message.length).toBeLessThan(250)
      expect(inspect(error)).not.toContain(upstash.token)
      expect(inspect(error)).not.toContain(btoa('confidential'))
    }

    it.each([
      ['down', /fetch failed/, 10_000],
      ['slow', /no reply within 50 ms/, 50],
      ['garbage', /not one that Upstash gives/, 10_000],
    ])('says so briefly if Redis is %s, and then recovers', async (fault, reason, timeoutMs) => {
      const store = open({ timeoutMs })
      upstash.fault(fault)
      await expectOutage(store.get('key'), reason)
      await expectOutage(store.put('key', secret), reason)
      await expectOutage(store.swap('key', undefined, secret), reason)
      await expectOutage(store.list('a/'), reason)
      await expectOutage(store.remove('key'), reason)
      await expectOutage(store.increment('key', HOUR), reason)
      upstash.fault(undefined)
      await vi.waitFor(() => store.get('key'), 30_000)
    })

    it('still reads and removes when Redis is full, and changes nothing by halves', async () => {
      const store = open()
      await store.put('a/old', one)
      upstash.fault('full')
      await expectOutage(store.put('a/new', secret), /OOM/)
      await expectOutage(store.swap('a/old', one, secret), /OOM/)
      expect(await store.list('a/')).toEqual(['a/old'])
      expect(await read(store, 'a/old')).toBe('one')
      await store.remove('a/old')
      expect(await store.list('a/')).toEqual([])
    })

    it('names a wrong token, and a value past the request limit', async () => {
      await expectOutage(open({ token: 'wrong' }).put('key', secret), /WRONGPASS/)
      await expectOutage(open().put('key', new Uint8Array(8 << 20)), /max request size/)
    })

    it('rides out one cut connection', async () => {
      await open().put('key', one)
      upstash.fault('down', { times: 1 })
      expect(await read(open(), 'key')).toBe('one')
    })

    it('reports a swap whose reply was lost as it really ended', async () => {
      upstash.fault('dropped', { times: 1 })
      expect(await open().swap('key', undefined, one)).toBe(true)
      upstash.fault('dropped', { times: 1 })
      expect(await open().swap('key', undefined, one)).toBe(false)
      expect(upstash.commands).toHaveLength(4)
    })

    it('does not repeat a swap whose retry comes after another writer’s change', async () => {
      await open().put('key', one)
      await open().swap('key', one, two)
      const retry = upstash.commands.at(-1)
      await open().swap('key', two, one)
      expect(await upstash.redis(...retry)).toBe(1)
      expect(await read(open(), 'key')).toBe('one')
    })

    it('never counts one increment twice', async () => {
      upstash.fault('dropped', { times: 1 })
      await expectOutage(open().increment('key', HOUR), /fetch failed/)
      expect(await open().increment('key', HOUR)).toBe(2)
    })
  })

  it('takes a URL and token that were pasted with white space', async () => {
    const store = open({ url: ` ${upstash.url}/\n`, token: `${upstash.token}\r\n` })
    expect(await store.increment('key', HOUR)).toBe(1)
  })
})

describe('an Upstash store’s setup', () => {
  it.each([
    [{ url: 'rediss://default:hunter2@127.0.0.1:6379' }, /URL must be the REST one/],
    [{ url: 'http://default:hunter2@127.0.0.1' }, /URL must be the REST one/],
    [{ url: undefined }, /URL must be the REST one/],
    [{ token: '"hunter2"' }, /token is empty, or holds/],
    [{ token: '' }, /token is empty/],
  ])('refuses %o without repeating it', (options, reason) => {
    const create = () => createUpstashStore({ url: 'http://127.0.0.1', token: 'a', ...options })
    expect(create).toThrow(reason)
    expect(create).not.toThrow(/hunter2/)
  })

  it('bundles for a Worker, with no Node module', async () => {
    const { outputFiles } = await build({
      entryPoints: ['src/store/upstash-store.ts'],
      bundle: true,
      format: 'esm',
      platform: 'browser',
      write: false,
    })
    expect(outputFiles[0].text).not.toMatch(/["']node:/)
  })

  it('codes base64 alike on a runtime that has no Buffer', () => {
    const values = [0, 1, 2, 3, 20_000].map((length) => large(3).slice(100, 100 + length))
    const texts = values.map(toBase64)
    vi.stubGlobal('Buffer', undefined)
    const coded = { texts: values.map(toBase64), values: texts.map(fromBase64) }
    const garbage = ['ab!dabcd', 'ab  abcd'].map(fromBase64)
    vi.unstubAllGlobals()
    expect(coded).toEqual({ texts, values })
    expect(garbage).toEqual([undefined, undefined])
  })
})
