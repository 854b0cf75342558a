import fc from 'fast-check'
import { expect, it } from 'vitest'
import { loadCatalog } from '../../src/build/open-catalog.js'
import { createMemoryStore, previewCatalog } from '../../src/index.js'
import { nameTool, SAFE_NAME } from '../../src/tool/name.js'
import { load, loadConfig, namesIn } from '../catalog/support.js'
import { model } from '../support/search.js'

const nameOf = (source, name) => nameTool({ source, name }).name

/** The names that a build would give. It embeds nothing. */
const namesFor = async (tools) =>
  (await previewCatalog({ tools, model, store: createMemoryStore() })).added

const word = fc.oneof(
  fc.string({ unit: 'binary', minLength: 1, maxLength: 100 }),
  fc.stringMatching(/^[ab._\- /]{1,6}$/),
  fc.stringMatching(/^[a-z_]{50,90}$/),
)

it.each([
  ['billing', 'refund', 'billing__refund'],
  [undefined, 'refund', 'refund'],
  ['git', 'git_status', 'git_status'],
  ['git', 'github_search', 'git__github_search'],
  ['x', 'constructor', 'x__constructor'],
])('names %s and %s as %s', async (source, name, expected) => {
  expect(await namesFor([{ source, name }])).toEqual([expected])
})

it('leaves the source out when asked', async () => {
  const config = { sources: { billing: { path: 'tools.json', prefix: false } } }
  expect(namesIn(await loadConfig(config, { 'tools.json': [{ name: 'refund' }] }))).toEqual([
    'refund',
  ])
})

it('gives every tool a name that providers accept, and keeps the published one', () => {
  fc.assert(
    fc.property(fc.option(word, { nil: undefined }), word, (source, name) => {
      expect(nameTool({ source, name })).toMatchObject({
        name: expect.stringMatching(SAFE_NAME),
        originalName: name,
      })
    }),
    { numRuns: 1000 },
  )
})

it('keeps different names in one source distinct, and one name in different sources', () => {
  fc.assert(
    fc.property(fc.uniqueArray(word, { minLength: 2 }), (words) => {
      expect(new Set(words.map((name) => nameOf('source', name))).size).toBe(words.length)
      expect(new Set(words.map((source) => nameOf(source, 'tool'))).size).toBe(words.length)
    }),
    { numRuns: 300 },
  )
})

it('keeps long names distinct wherever they differ', () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[a-z]{70,200}$/), fc.nat(), (name, place) => {
      const at = place % name.length
      expect(nameOf('s', `${name.slice(0, at)}X${name.slice(at + 1)}`)).not.toBe(nameOf('s', name))
    }),
  )
})

it('keeps apart names that differ only in separators or are in another script', async () => {
  const names = ['a.b', 'a_b', 'a b', 'a/b', '查询', '删除', 'поиск']
  const called = await namesFor(names.flatMap((source) => names.map((name) => ({ source, name }))))
  expect(new Set(called).size).toBe(names.length ** 2)
})

// A search would embed every random name, which takes ten times as long.
it('names a tool the same whatever its neighbours and their order', async () => {
  const names = fc.uniqueArray(
    word.filter((name) => /\S/.test(name)),
    { minLength: 1 },
  )
  await fc.assert(
    fc.asyncProperty(names, async (names) => {
      const tools = names.map((name) => ({ name, source: 'source' }))
      const all = await loadCatalog({ tools })
      expect((await loadCatalog({ tools: tools.toReversed() })).tools).toEqual(all.tools)
      expect(all.tools).toContainEqual((await loadCatalog({ tools: [tools[0]] })).tools[0])
    }),
  )
})

it('takes __proto__ and constructor as ordinary names', async () => {
  const names = ['__proto__', 'constructor', 'toString']
  const { tools } = await load({ tools: names.map((name) => ({ name })) })
  expect(tools.map(({ originalName }) => originalName).sort()).toEqual(names)
})
