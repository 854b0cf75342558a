import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { describe, expect, it } from 'vitest'
import { withResources } from '../../src/build/resources.js'
import { encodeTokenTable } from '../../src/embedding/token-table.js'
import { createApi as createWebApi } from '../../src/http/index.js'
import { createMemoryStore, publishCatalog } from '../../src/index.js'
import { toolsift } from '../support/cli.js'
import { EXAMPLE_CATALOG, EXAMPLE_QUERIES, folderWith } from '../support/files.js'
import { namesOf, OFFICE_TOOLS, searchOver, tool, watchedModel } from '../support/search.js'

const TOOLS = [
  ...OFFICE_TOOLS,
  tool('current_identity', 'Say who the signed-in user is.'),
  tool('find_coffee', 'Find a coffee shop.'),
]
const search = await searchOver(TOOLS, { encoder: 'table' })

describe('the table encoder', () => {
  it.each([
    ['with no shared word', 'will it rain tomorrow', 'weather__get_forecast'],
    ['with a word that the model has only in pieces', 'snowstorms', 'weather__get_forecast'],
    ['in camelCase', 'rainTomorrow', 'weather__get_forecast'],
    ['with accents', 'CAFÉ', 'find_coffee'],
    ['of stop words alone', 'who am I', 'current_identity'],
    ['with a typing error', 'refnud', 'billing__refund_payment'],
  ])('finds the tool for a query %s', async (_, query, name) => {
    expect(namesOf(await search.search({ query }))[0]).toBe(name)
  })

  it('gives each step of a task a tool', async () => {
    const query = 'See if it will rain on Friday. Then give the buyer their money back.'
    expect(namesOf(await search.search({ query, limit: 2 })).sort()).toEqual([
      'billing__refund_payment',
      'weather__get_forecast',
    ])
  })

  it.each([
    ['send an email', 'strong'],
    ['sharpen a violin', 'none'],
    ['🦄 ?!', 'none'],
  ])('calls the match for "%s" %s', async (query, match) => {
    expect((await search.search({ query })).match).toBe(match)
  })

  it('refuses a misspelt encoder', async () => {
    await expect(searchOver(TOOLS, { encoder: 'tabel' })).rejects.toThrow(/encoder.*"table"/)
  })

  it('runs no model on a query', async () => {
    const model = watchedModel()
    const watched = await searchOver(TOOLS, { encoder: 'table', model })
    model.texts.length = 0
    expect((await watched.search({ query: 'will it rain' })).tools).not.toEqual([])
    expect(model.texts).toEqual([])
  })

  it('is not used on another model’s snapshot', async () => {
    const store = createMemoryStore()
    const embedder = { id: 'other', embed: (texts) => texts.map(() => Array(384).fill(1)) }
    await publishCatalog({ tools: TOOLS, store, model: embedder })
    const table = encodeTokenTable(await withResources({ store }, (it) => it.tokenTable())).buffer
    const api = createWebApi({ store, encoder: { table }, keyless: { scopes: [] }, onError() {} })

    const response = await api.request('/v1/search', { method: 'POST', body: '{"query":"email"}' })
    expect((await response.json()).error.code).toBe('no_snapshot')
    await expect(searchOver(TOOLS, { model: embedder, encoder: 'table' })).rejects.toThrow(
      '"other"',
    )
  })

  it('finds most of the examples’ tools, and loads no native code once they are indexed', async () => {
    const cwd = folderWith({
      'watch.mjs': `const { dlopen } = process
        process.dlopen = (...args) => (console.error('native code'), dlopen(...args))`,
    })
    const env = { NODE_OPTIONS: `--import ${pathToFileURL(join(cwd, 'watch.mjs'))}` }
    const args = ['eval', '--catalog', EXAMPLE_CATALOG, '--queries', EXAMPLE_QUERIES, '--json']
    const evaluate = () => toolsift([...args, '--encoder', 'table'], { cwd, env })

    expect((await evaluate()).stderr).toContain('native code')
    const indexed = await evaluate()
    expect(indexed.stderr).not.toContain('native code')
    expect(indexed.json().recallAt5).toBeGreaterThan(0.6)
  })
})
