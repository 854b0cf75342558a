import { symlinkSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { LIMITS } from '../../src/common/limits.js'
import { createUpstream } from '../../src/index.js'
import { folderWith } from '../support/files.js'
import { serveOnLoopback } from '../support/mcp.js'
import {
  approvalsIn,
  configWith,
  load,
  loadFile,
  named,
  namesIn,
  PETS_API,
  placesOf,
} from './support.js'

const schema = { type: 'object', properties: { city: { type: 'string' } } }
const head = { name: 'forecast', description: 'Get the forecast.' }
const mcp = { ...head, inputSchema: schema }
const json = JSON.stringify(mcp)
const CLEAN = [{ ...mcp, originalName: 'forecast', imported: true }]
const yaml = `- name: forecast\n  description: Get the forecast.\n  inputSchema: ${JSON.stringify(schema)}\n`

describe('formats', () => {
  it.each(
    Object.entries({
      'a bare array': [mcp],
      'a tools object': { tools: [mcp], nextCursor: 'x' },
      'a JSON-RPC reply': { jsonrpc: '2.0', id: 1, result: { tools: [mcp] } },
      'one tool': mcp,
      'nested OpenAI': [{ type: 'function', function: { ...head, parameters: schema } }],
      'flat OpenAI': [{ type: 'function', ...head, parameters: schema, strict: true }],
      'a type in capitals': [{ type: 'FUNCTION', function: { ...head, parameters: schema } }],
      'OpenAI functions': { functions: [{ ...head, parameters: schema }] },
      Anthropic: [{ ...head, input_schema: schema }],
      Gemini: [
        {
          functionDeclarations: [
            { ...head, parameters: { type: 'OBJECT', properties: { city: { type: 'STRING' } } } },
          ],
        },
      ],
      'Gemini with JSON Schema': {
        function_declarations: [{ ...head, parametersJsonSchema: schema }],
      },
      Bedrock: {
        toolConfig: { tools: [{ toolSpec: { ...head, inputSchema: { json: schema } } }] },
      },
      'JSON Lines with a repeat, blank lines and CRLF': `\r\n${json}\r\n\r\n${json}\r\n`,
      'JSON Lines with comments and trailing commas': `// tools\n${json},\n/* again */\n${json},\n`,
      'joined files with byte-order marks': `\ufeff${json}\r\n`.repeat(2),
      'indented JSON Lines': `  ${json}\n  ${json}\n`,
      'a byte-order mark': `\ufeff[${json}]`,
      'comments and trailing commas': `// tools\n[\n/* one */ ${json},\n]`,
      'YAML, whatever the extension': yaml,
      'YAML with a byte-order mark, CRLF and document marks': `\ufeff---\n${yaml}---\n`.replaceAll(
        '\n',
        '\r\n',
      ),
    }),
  )('reads %s', async (_, content) => {
    expect((await loadFile(content)).tools).toEqual(CLEAN)
  })

  it('fills in a null or missing description and schema', async () => {
    const { tools } = await loadFile([
      { name: 'a', description: null, parameters: null },
      { name: 'b' },
    ])
    const blank = { description: '', inputSchema: { type: 'object', properties: {} } }
    expect(tools).toMatchObject([blank, blank])
  })

  it('skips a provider’s hosted tools, and says so', async () => {
    const catalog = await loadFile([mcp, { type: 'web_search' }, { googleSearch: {} }])
    expect(catalog).toMatchObject({
      tools: CLEAN,
      warnings: [expect.stringContaining('skipped 2')],
    })
  })

  it('takes a group’s name and scopes', async () => {
    const { tools } = await loadFile([
      { name: 'crm', scopes: ['sales'], tools: [{ name: 'find', scopes: 'eu' }] },
    ])
    expect(tools).toMatchObject([{ name: 'crm__find', scopes: ['sales', 'eu'] }])
  })

  it('keeps a group’s scopes on a wrapped tool that has its own, and skips its hosted tools', async () => {
    const wrapped = (name, scopes) => ({ type: 'function', function: { name, scopes } })
    const { tools } = await loadFile({
      scopes: ['sales'],
      tools: [wrapped('a', ['eu']), wrapped('b', null), { cachePoint: {} }],
    })
    expect(tools.map(({ scopes }) => scopes)).toEqual([['sales', 'eu'], ['sales']])
  })

  it('asks approval for an imported tool unless it only reads or says otherwise', async () => {
    const catalog = await loadFile([
      { name: 'a' },
      { name: 'b', annotations: { readOnlyHint: true } },
      { name: 'c', approval: false },
    ])
    expect(approvalsIn(catalog)).toEqual([true, false, false])
    expect(approvalsIn(await load({ tools: named('own') }))).toEqual([false])
  })
})

describe('folders', () => {
  it('takes each stem as a source, and passes over what is no catalog', async () => {
    const catalog = folderWith({
      'git.JSON': named('git_status', 'push'),
      'deep/github.Yml': '- name: push',
      'README.md': '# Tools',
      '.DS_Store': new Uint8Array([0, 255]),
      '._git.json': new Uint8Array([0, 255]),
      'git.json~': '[',
      'node_modules/x/package.json': {},
    })
    symlinkSync(catalog, join(catalog, 'deep/loop'))
    symlinkSync(join(catalog, 'gone'), join(catalog, 'notes.txt'))
    expect(namesIn(await load({ catalog }))).toEqual(['git__push', 'git_status', 'github__push'])
  })

  it('does not take the fragments of an OpenAPI document for catalogs', async () => {
    const catalog = folderWith({
      'pets.json': { ...PETS_API, paths: { '/pets': { $ref: './a/list.json' } } },
      'a/list.json': { get: { operationId: 'listPets', parameters: [{ $ref: 'limit.json' }] } },
      'a/limit.json': { name: 'limit', in: 'query', schema: { type: 'integer' } },
    })
    expect(namesIn(await load({ catalog }))).toEqual(['pets__listPets'])
  })

  it('knows a source’s server only if all its documents must have that one', async () => {
    const { url } = await serveOnLoopback((request, response) => response.end(request.url))
    const pets = { ...PETS_API, servers: [{ url: `${url}/v1` }] }
    const vets = { ...PETS_API, servers: [{ url: `${url}/v2` }], paths: { '/vets': { get: {} } } }
    const config = configWith(
      { sources: { one: { path: 'one.json' }, two: { path: 'two.jsonl' }, all: { path: 'all' } } },
      {
        'one.json': pets,
        'two.jsonl': [pets, vets].map((it) => JSON.stringify(it)).join('\n'),
        'all/pets.json': pets,
        'all/vets.json': vets,
      },
    )
    const upstream = await createUpstream({ config })
    const { tools } = await load({ config })
    expect(tools).toHaveLength(5)
    const runnable = tools.flatMap(({ name }) => upstream.resolve({ name }) ?? [])
    expect(namesIn({ tools: runnable })).toEqual(['one__listPets'])
    expect((await runnable[0].run({}, { caller: { scopes: [] } })).body).toBe('/v1/pets')
  })

  it.each([
    ['package.json', { name: 'app', version: '1' }, /package.json:1:1: .*"version".*elsewhere/],
    ['queries.jsonl', '{"query": "q", "tools": []}', /labelled queries.*elsewhere/],
  ])('says what to do about %s in the folder', async (name, content, message) => {
    const catalog = folderWith({ 'a.json': named('a'), [name]: content })
    await expect(load({ catalog })).rejects.toThrow(message)
  })

  it.each([
    ['mcp.json', { mcpServers: { x: { command: 'x' } } }],
    ['toolsift.yaml', 'tools:\n  "a*": { scopes: [x] }'],
  ])('neither runs nor ignores %s when it is met in a folder', async (name, content) => {
    const catalog = folderWith({ 'a.json': named('a'), [name]: content })
    await expect(load({ catalog })).rejects.toThrow('name it with --config')
  })

  it('says where each tool was found', async () => {
    const catalog = folderWith({
      'a.json': '[\r\n  {"name": "x"},\r\n  {"name": "y"}\r\n]',
      'b.jsonl': '{"name": "x"}\n\n{"name": "y"}',
      'c.yaml': 'name: x\n---\ntools:\n  - name: w\n    tags: [a]\n  - name: y',
    })
    const places = await placesOf(['--catalog', catalog])
    expect(['a__y', 'b__y', 'c__y'].map((name) => places[name])).toEqual(
      ['a.json:3:3', 'b.jsonl:3:1', 'c.yaml:6:5'].map((place) => join(catalog, place)),
    )
  })
})

describe('faults', () => {
  const bomb = Array.from(
    { length: 30 },
    (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`,
  )
  it.each([
    [
      'broken JSON',
      '[\n{"name": "a"}\n{"name": "b"}]',
      /tools.json:3:1: not valid JSON: comma expected/,
    ],
    ['a cut-off file', '[\n{"name": "a', /tools.json:2:\d+: not valid JSON/],
    ['a broken line', `${json}\n{"name":\n${json}`, /tools.json:2:\d+: not valid JSON/],
    ['broken YAML', '- name: a\n\t- b: [', /tools.json:2:\d+: not valid YAML/],
    ['no name', '[\n {"description": "x"}]', /tools.json:2:2: tool: name: is missing/],
    ['an item that is no object', ['a'], /tools.json:2:3: expected a tool/],
    [
      'a schema that is no object',
      [{ name: 'a', inputSchema: 'x' }],
      /tool "a": inputSchema: must be a JSON Schema/,
    ],
    ['a group’s misspelt scopes', { scope: 'x', tools: [mcp] }, /write "scopes", not "scope"/],
    ['misspelt scopes', [{ name: 'a', Scope: ['x'] }], /write "scopes", not "Scope"/],
    [
      'twins',
      [{ name: 'a' }, { name: 'a', description: 'x' }],
      /named "a": at \S+:2:3 and at \S+:5:3/,
    ],
    ['another kind of file', { name: 'pkg', version: '1' }, /not a list of tools/],
    ['a version that is an object', { openapi: { toString: 1 } }, /must be a version/],
    ['an error reply', { jsonrpc: '2.0', error: {} }, /JSON-RPC error/],
    ['a Markdown fence', '```json\n[]\n```', /Markdown fence/],
    ['no-break spaces', 'tools:\u00a0\n  - name: a', /no-break spaces/],
    ['an empty file', ' \n', /is empty/],
    ['UTF-16', Buffer.from(`\ufeff${json}`, 'utf16le'), /not UTF-8/],
    ['deep nesting', `${'['.repeat(50_000)}${']'.repeat(50_000)}`, /limit of 128/],
    ['deep broken nesting', '['.repeat(50_000), /limit of 128/],
    ['an alias bomb', ['a0: &a0 [x]', ...bomb].join('\n'), /expands past the limit/],
    ['too many tools', `[${'{},'.repeat(LIMITS.tools)}{}]`, /more than 200000 tools/],
  ])('names %s', async (_, content, message) => {
    await expect(loadFile(content)).rejects.toMatchObject({
      code: 'invalid_catalog',
      message: expect.stringMatching(message),
    })
  })

  it('names a missing path, an empty folder and a file past the limit', async () => {
    const folder = folderWith({ 'huge.txt': '' })
    truncateSync(join(folder, 'huge.txt'), LIMITS.catalogFileBytes + 1)
    await expect(load({ catalog: join(folder, 'gone') })).rejects.toThrow('does not exist')
    await expect(load({ catalog: folder })).rejects.toThrow('holds no .json')
    await expect(load({ catalog: join(folder, 'huge.txt') })).rejects.toThrow('limit of 100 MB')
  })
})
