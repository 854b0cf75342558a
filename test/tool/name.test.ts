import fc from 'fast-check'
import { expect, it } from 'vitest'
import { loadCatalog } from '../../src/build/open-catalog.js'
import { nameTool, SAFE_NAME } from '../../src/tool/name.js'

const nameOf = (source, name, options) => nameTool({ source, name }, options).name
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
])('names %s and %s as %s', (source, name, expected) => {
  expect(nameOf(source, name)).toBe(expected)
})

it('leaves the source out when asked', () => {
  expect(nameOf('billing', 'refund', { prefix: false })).toBe('refund')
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

it('keeps apart names that differ only in separators or are in another script', () => {
  const names = ['a.b', 'a_b', 'a b', 'a/b', '查询', '删除', 'поиск']
  const called = names.flatMap((source) => names.map((name) => nameOf(source, name)))
  expect(new Set(called).size).toBe(names.length ** 2)
})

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
  const { tools } = await loadCatalog({ tools: names.map((name) => ({ name })) })
  expect(tools.map(({ originalName }) => originalName).sort()).toEqual(names)
})
