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

  it('takes an overlay for a tool that a source has only just added', async () => {
    const tools = [tool('feed')]
    const folder = folderWith({ 'c.yaml': {} })
    const search = await open({
      config: join(folder, 'c.yaml'),
      sources: { cats: () => tools },
      watch: true,
    })
    tools.push(tool('release'), tool('brush'))
    writeFiles(folder, { 'c.yaml': { tools: { cats__release: { scopes: 'vet' } } } })
    await eventually(async () =>
      expect(namesOf(await search('cats__brush'))).toContain('cats__brush'),
    )
    expect((await search('cats__release')).missing).toEqual(['cats__release'])
  })

  it('builds an edit that a failing store held up, with no further edit', async () => {
    const [store, errors] = [createMemoryStore(), []]
    let isDown = false
    const flaky = {
      ...store,
      put: (...args) => (isDown ? Promise.reject(new Error('down')) : store.put(...args)),
    }
    const folder = folderWith({ 'c.yaml': {} })
    const sources = { cats: () => [tool('feed'), tool('release')] }
    const search = await open({
      config: join(folder, 'c.yaml'),
      sources,
      store: flaky,
      watch: true,
      onError: (error) => errors.push(error),
    })
    isDown = true
    writeFiles(folder, { 'c.yaml': { tools: { cats__release: { scopes: 'vet' } } } })
    await eventually(() => expect(errors).not.toEqual([]))
    isDown = false
    await eventually(async () => expect((await search('cats__release')).degraded).toBeUndefined())
    expect((await search('cats__release')).missing).toEqual(['cats__release'])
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
  await eventually(async () =>
    expect((await ask('GET /v1/status')).body.tools).toBe(OFFICE_TOOLS.length),
  )
})

it('tells a caller with no key nothing of a faulty config, and does not ask its sources each time', async () => {
  let asked = 0
  const errors = []
  const config = {
    sources: { db: () => [tool(`query_${++asked}`)] },
    tools: { db__payroll: { scopes: 'hr' } },
  }
  const ask = clientOf(
    createApi({
      config,
      model,
      store: createMemoryStore(),
      onError: (error) => errors.push(error.message),
    }),
  )
  const replies = [await ask('GET /v1/status'), await ask('GET /v1/status')]
  expect(replies).toMatchObject([{ status: 503 }, { status: 503 }])
  expect(JSON.stringify(replies)).not.toContain('payroll')
  expect(errors[0]).toContain('db__payroll')
  expect(asked).toBe(1)
})

it('reloads what a source lists now, even while it is being asked in the background', async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => vi.useRealTimers())
  const tools = [tool('feed')]
  let asked = 0
  const cats = () =>
    new Promise((resolve) => setTimeout(resolve, 100, tools.slice(0, ++asked > 2 ? 2 : 1)))
  const search = await createToolSearch({ sources: { cats }, model, store: createMemoryStore() })
  tools.push(tool('brush'))
  vi.setSystemTime(Date.now() + HOUR)
  await search.search('feed')
  expect((await search.reload()).tools).toBe(2)
  await search.close()
  await expect(search.reload()).rejects.toThrow('closed')
})
