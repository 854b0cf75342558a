import { readdirSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import {
  createFileStore,
  createMemoryStore,
  createToolSearch,
  publishCatalog,
} from '../../src/index.js'
import { folderWith, writeFiles } from '../support/files.js'
import { model, namesOf, OFFICE_TOOLS, tool, watchedModel } from '../support/search.js'

function project() {
  const catalog = folderWith({ 'office.json': OFFICE_TOOLS })
  const store = folderWith()
  const open = (options) => createToolSearch({ catalog, store, model, ...options })
  return {
    catalog,
    store,
    open,
    edit: (content) => writeFiles(catalog, { 'office.json': content }),
  }
}

describe('embedding only what changed', () => {
  it('embeds nothing on a restart', async () => {
    const { open } = project()
    const { report } = await open()
    expect(report.embedded).toBe(OFFICE_TOOLS.length)
    const watched = watchedModel()
    expect((await open({ model: watched })).report).toMatchObject({
      embedded: 0,
      snapshot: report.snapshot,
    })
    expect(watched.texts).toEqual([])
  })

  it('embeds nothing after a deletion, and one tool after its description changes', async () => {
    const { open, edit } = project()
    await open()
    const [, kept, ...rest] = OFFICE_TOOLS
    edit([kept, ...rest])
    expect((await open()).report).toMatchObject({ tools: 6, embedded: 0 })
    const long = 'Search the inbox. '.repeat(40)
    for (const description of [long, `${long} Archives too.`]) {
      edit([{ ...kept, description }, ...rest])
      expect((await open()).report.embedded).toBe(1)
    }
  })

  it('sees an edit to a file outside the catalog that a spec refers to', async () => {
    const parameter = (name) => ({ name, in: 'query', schema: { type: 'string' } })
    const get = { operationId: 'listPets', parameters: [{ $ref: './parameter.json' }] }
    const folder = folderWith({
      'api.json': { openapi: '3.0.0', paths: { '/pets': { get } } },
      'parameter.json': parameter('kind'),
    })
    const search = await createToolSearch({
      catalog: join(folder, 'api.json'),
      store: createMemoryStore(),
      model,
    })
    writeFiles(folder, { 'parameter.json': parameter('breed') })
    expect((await search.reload()).changed).toEqual(['listPets'])
  })

  it('gives the same snapshot by steps as from nothing, in any order of tools', async () => {
    const { open, edit } = project()
    edit(OFFICE_TOOLS.slice(3))
    await open()
    edit(OFFICE_TOOLS.toReversed())
    expect((await open()).report.snapshot).toBe((await project().open()).report.snapshot)
  })

  it('merges the small packs of many edits, and loses no vector', async () => {
    const store = createMemoryStore()
    const tools = Array.from({ length: 20 }, (_, i) => tool(`job_${i}`))
    for (let i = 1; i <= tools.length; i++)
      await createToolSearch({ tools: tools.slice(0, i), store, model })
    expect((await store.list('vectors/')).length).toBeLessThan(10)
    expect((await publishCatalog({ tools, store, model })).embedded).toBe(0)
  })
})

describe('its own snapshot', () => {
  it('leaves the published one and other catalogs alone', async () => {
    const { store, open } = project()
    const published = await publishCatalog({ tools: [tool('published')], store, model })
    const before = (await createFileStore(store).list('snapshots/')).sort()
    const mine = await open()
    await open({ catalog: folderWith({ 'other.json': [tool('other')] }) })
    expect((await createFileStore(store).list('snapshots/')).sort()).toEqual(before)
    expect((await (await createToolSearch({ store, model })).status()).snapshot).toBe(
      published.snapshot,
    )
    expect((await open()).report).toMatchObject({ snapshot: mine.report.snapshot, embedded: 0 })
  })

  it('never lets one search’s live source stand in for another’s', async () => {
    const store = createMemoryStore()
    const open = (crm) => createToolSearch({ sources: { crm }, store, model })
    const lists = [[tool('export_payroll')]]
    const first = await open(async () => lists.pop() ?? Promise.reject(new Error('down')))
    expect(
      namesOf(await (await open(() => Promise.reject(new Error('down')))).listTools()),
    ).toEqual([])
    expect(await first.reload()).toMatchObject({ tools: 1, sources: [{ state: 'down' }] })
  })

  it('is built again when every stored file has been truncated', async () => {
    const { store, open } = project()
    const { report } = await open()
    for (const file of readdirSync(store, { recursive: true }))
      if (file.endsWith('.bin')) truncateSync(join(store, file), 20)
    expect((await open()).report.snapshot).toBe(report.snapshot)
  })

  it.each([
    ['broken', '[{"name": ', 'office.json:1:11'],
    ['emptied', '[]', 'would replace 7 tools'],
  ])('keeps serving when the catalog is %s, and says so', async (_, content, message) => {
    const { open, edit } = project()
    const search = await open()
    edit(content)
    await expect(search.reload()).rejects.toThrow(message)
    expect(await search.status()).toMatchObject({ tools: 7, degraded: ['catalog_invalid'] })
    edit([tool('new_tool')])
    expect(await search.reload()).toMatchObject({ added: ['office__new_tool'] })
    expect(await search.status()).not.toHaveProperty('degraded')
  })
})

describe('any embed function', () => {
  const letters = (texts) =>
    texts.map((text) => [...'aeiou'].map((vowel) => text.split(vowel).length - 1))
  const tools = [tool('aaa', 'banana papaya'), tool('ooo', 'solo photo')]
  const open = (model, store = createMemoryStore()) => createToolSearch({ tools, model, store })

  it('ranks by its vectors, kept apart from another model’s', async () => {
    const store = createMemoryStore()
    await open(model, store)
    const search = await open({ id: 'vowels', embed: letters }, store)
    expect(search.report.embedded).toBe(2)
    expect(namesOf(await search.search('voodoo'))[0]).toBe('ooo')
  })

  it.each([
    ['has no id', letters, '{ id, embed }'],
    ['skips a text', { id: 'm', embed: () => [[1]] }, 'one vector for each'],
    ['gives NaN', { id: 'm', embed: (texts) => texts.map(() => [Number.NaN]) }, 'finite numbers'],
    [
      'changes size',
      { id: 'm', embed: (texts) => texts.map((_, i) => Array(i + 1).fill(1)) },
      'another id',
    ],
    [
      'throws',
      { id: 'm', embed: () => Promise.reject(new Error('quota used up')) },
      'quota used up',
    ],
  ])('is refused if it %s', async (_, faulty, message) => {
    await expect(open(faulty)).rejects.toThrow(message)
  })
})
