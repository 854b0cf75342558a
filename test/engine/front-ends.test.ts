import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { createApi, createMemoryStore, createToolSearch } from '../../src/index.js'
import { clientOf, HOUR } from '../support/api.js'
import { eventually } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import { model, namesOf, OFFICE_TOOLS, tool } from '../support/search.js'

/** Each takes the same options, and gives a function that searches. */
const FRONT_ENDS = {
  async createToolSearch(options) {
    const { search, close } = await createToolSearch(options)
    onTestFinished(close)
    return (query) => search({ query })
  },
  async createApi(options) {
    const api = createApi({ ...options, keyless: { scopes: [] } })
    onTestFinished(api.close)
    await api.warmUp()
    return async (query) => (await clientOf(api)('POST /v1/search', { query })).body
  },
}

describe.each(Object.keys(FRONT_ENDS))('%s', (name) => {
  const open = (options) => FRONT_ENDS[name]({ model, store: createMemoryStore(), ...options })

  it('takes a folder as its store, and the token table as its encoder', async () => {
    const search = await open({
      tools: OFFICE_TOOLS,
      store: folderWith(),
      model: undefined,
      encoder: 'table',
    })
    expect(namesOf(await search('weather in Oslo'))[0]).toBe('weather__get_forecast')
  })

  it('follows edits, and says so while the last one is faulty', async () => {
    const folder = folderWith({ 'tools.json': [tool('feed_cat')] })
    const errors = []
    const search = await open({
      catalog: join(folder, 'tools.json'),
      watch: true,
      onError: (error) => errors.push(error.message),
    })

    writeFiles(folder, { 'tools.json': '[{' })
    await eventually(async () =>
      expect((await search('feed_cat')).degraded).toEqual(['catalog_invalid']),
    )
    expect(namesOf(await search('feed_cat'))).toEqual(['feed_cat'])
    expect(errors[0]).toContain('not valid JSON')

    writeFiles(folder, { 'tools.json': [tool('walk_dog')] })
    await eventually(async () => expect(namesOf(await search('walk_dog'))).toEqual(['walk_dog']))
    expect((await search('walk_dog')).degraded).toBeUndefined()
  })

  it('asks a source again after an hour, or a minute if it was down', async () => {
    vi.useFakeTimers({ toFake: ['Date'] })
    onTestFinished(() => vi.useRealTimers())
    const asked = { cats: 0, dogs: 0 }
    const search = await open({
      sources: {
        cats: () => [tool(++asked.cats > 1 ? 'brush' : 'feed')],
        dogs: () => (++asked.dogs > 1 ? [tool('walk')] : Promise.reject(new Error('asleep'))),
      },
    })
    await search('feed')
    expect(asked).toEqual({ cats: 1, dogs: 1 })

    vi.setSystemTime(Date.now() + HOUR / 60)
    await expect
      .poll(async () => namesOf(await search('dogs__walk')), { timeout: 30_000 })
      .toContain('dogs__walk')
    expect(asked).toEqual({ cats: 1, dogs: 2 })

    vi.setSystemTime(Date.now() + HOUR)
    await expect
      .poll(async () => namesOf(await search('cats__brush')), { timeout: 30_000 })
      .toContain('cats__brush')
  })
})

it('says why createApi cannot open, and opens once the cause is gone', async () => {
  const folder = folderWith()
  const options = { catalog: join(folder, 'tools.json'), model, store: createMemoryStore() }
  const ask = clientOf(createApi({ ...options, keyless: { scopes: [] }, onError() {} }))
  expect(await ask('GET /v1/status')).toMatchObject({
    status: 503,
    body: { error: { code: 'invalid_catalog' } },
  })
  writeFiles(folder, { 'tools.json': OFFICE_TOOLS })
  expect((await ask('GET /v1/status')).body.tools).toBe(OFFICE_TOOLS.length)
})
