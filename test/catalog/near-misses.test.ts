import { renameSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { eventually } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { namesOf, searchOver } from '../support/search.js'
import { approvalsIn, load, loadFile, namesIn } from './support.js'

it('applies a group’s approval and labels to its tools, as it does its scopes', async () => {
  const tools = [
    { name: 'a', annotations: { readOnlyHint: true } },
    { function: { name: 'b', approval: false } },
  ]
  const catalog = await loadFile([{ name: 'bank', approval: true, tags: ['money'], tools }])
  expect(approvalsIn(catalog)).toEqual([true, true])
  expect(catalog.tools.map(({ tags }) => tags)).toEqual([['money'], ['money']])
  await expect(loadFile({ Approval: true, tools })).rejects.toThrow(
    'write "approval", not "Approval"',
  )
})

it.each([
  [
    { info: { name: 'Shop', schema: 'v2.1.0' }, item: [] },
    /Postman collection. Convert it to OpenAPI/,
  ],
  [
    { kind: 'discovery#restDescription', name: 'drive', parameters: {} },
    /discovery document. Convert it/,
  ],
  [{ log: { entries: [] } }, /HAR recording/],
])('names the format of %j', async (content, advice) => {
  await expect(loadFile(content)).rejects.toThrow(advice)
})

it('names the root of a spec in many files, when its folder holds a leftover', async () => {
  const folder = folderWith({
    'main.yaml': { openapi: '3.0.3', paths: { '/pets': { get: { $ref: 'ops/list.yml' } } } },
    'ops/list.yml': { operationId: 'list' },
    'ops/unused.yml': { operationId: 'old', parameters: [] },
  })
  await expect(load({ catalog: folder })).rejects.toThrow(
    /unused.yml.*main.yaml does not use, give that file/,
  )
  expect(namesIn(await load({ catalog: join(folder, 'main.yaml') }))).toEqual(['list'])
})

it.each([1, 2])(
  'reads %i JSON Lines tools that have an unknown key and no schema',
  async (count) => {
    const lines = ['a', 'b'].slice(0, count).map((name) => JSON.stringify({ name, owner: 'me' }))
    expect((await loadFile(lines.join('\n'), 'tools.jsonl')).tools).toHaveLength(count)
  },
)

it.each(['a.json', 'a.yaml'])(
  'keeps a large id’s digits in %s, and a bound as a number',
  async (name) => {
    const id = '{"default": 9007199254740993, "maximum": 9223372036854775807}'
    const text = `${name === 'a.yaml' ? '---\n' : ''}[{"name": "a", "inputSchema": {"properties": {"id": ${id}}}}]`
    expect((await loadFile(text, name)).tools[0].inputSchema.properties.id).toEqual({
      default: '9007199254740993',
      maximum: 2 ** 63,
    })
  },
)

it.each([
  ['catalog', 'current/tools'],
  ['config', 'current/toolsift.yaml'],
])('follows a %s to the release that a link is pointed at', async (option, path) => {
  const release = (name, scopes) => ({
    [`${name}/tools/t.json`]: [{ name: 'list' }, { name: 'wipe', scopes }],
    [`${name}/toolsift.yaml`]: { sources: { t: { path: 'tools' } } },
  })
  const folder = folderWith({ ...release('one'), ...release('two', ['admin']) })
  symlinkSync('one', join(folder, 'current'))
  const search = await searchOver(undefined, { [option]: join(folder, path), watch: true })
  onTestFinished(search.close)
  for (const [name, visible] of [
    ['two', ['t__list']],
    ['one', ['t__list', 't__wipe']],
  ]) {
    symlinkSync(name, join(folder, 'next'))
    renameSync(join(folder, 'next'), join(folder, 'current'))
    await eventually(async () => expect(namesOf(await search.listTools())).toEqual(visible))
  }
})

it('follows a file’s link on from a broken release', async () => {
  const folder = folderWith({
    'one/t.json': [{ name: 'wipe' }],
    'bad/t.json': '[{',
    'two/t.json': [{ name: 'list' }],
    'tools/.keep': '',
  })
  symlinkSync('one', join(folder, 'current'))
  symlinkSync('../current/t.json', join(folder, 'tools/t.json'))
  const errors = []
  const search = await searchOver(undefined, {
    catalog: join(folder, 'tools'),
    watch: true,
    onError: (error) => errors.push(error),
  })
  onTestFinished(search.close)
  function pointAt(name) {
    symlinkSync(name, join(folder, 'next'))
    renameSync(join(folder, 'next'), join(folder, 'current'))
  }
  pointAt('bad')
  await eventually(() => expect(errors).not.toEqual([]))
  pointAt('two')
  await eventually(async () => expect(namesOf(await search.listTools())).toEqual(['t__list']))
})
