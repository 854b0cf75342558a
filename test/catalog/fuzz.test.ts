import { join } from 'node:path'
import fc from 'fast-check'
import { dump } from 'js-yaml'
import { expect, it } from 'vitest'
import { readConfig } from '../../src/catalog/config/read.js'
import { parseDocuments } from '../../src/catalog/parse.js'
import { readContents } from '../../src/catalog/tool-lists.js'
import { encodeText } from '../../src/common/bytes.js'
import { ToolsiftError } from '../../src/common/errors.js'
import { lintTools } from '../../src/quality/lint.js'
import { httpOperationSchema } from '../../src/tool/http-operation.js'
import { nameTool, SAFE_NAME } from '../../src/tool/name.js'
import { folderWith } from '../support/files.js'
import { searchOver } from '../support/search.js'

const numRuns = Number(process.env.TOOLSIFT_FUZZ_RUNS ?? 300)

const ref = (name) => ({ $ref: `#/components/schemas/${name}` })
const schema = { type: 'object', properties: { a: { type: 'array', items: {} } }, required: ['a'] }
const CATALOGS = [
  { result: { tools: [{ name: 'a', inputSchema: schema, annotations: { title: 't' } }] } },
  [{ name: 'g', scopes: ['s'], tools: [{ type: 'function', function: { name: 'a', tags: [] } }] }],
  { toolConfig: { tools: [{ toolSpec: { name: 'a', inputSchema: { json: schema } } }] } },
  { functionDeclarations: [{ name: 'a', parameters: { ...schema, type: 'OBJECT' } }] },
  {
    openapi: '3.1.0',
    servers: [{ url: 'https://{h}', variables: { h: { default: 'example.com' } } }],
    paths: {
      '/a/{id}': {
        parameters: [{ name: 'id', in: 'path', schema: { type: 'string', enum: ['x'] } }],
        post: {
          tags: ['t'],
          requestBody: { content: { 'application/json': { schema: ref('A') } } },
        },
      },
    },
    components: {
      schemas: {
        A: { allOf: [schema, { properties: { next: ref('A'), b: ref('B') } }] },
        B: { oneOf: [{ const: 1, title: 'One' }] },
      },
    },
  },
  {
    swagger: '2.0',
    host: 'example.com',
    paths: { '/a': { put: { parameters: [{ name: 'f', in: 'formData', type: 'file' }] } } },
  },
]
const CONFIG = {
  sources: { a: { command: 'x', args: ['y'], env: { A: 'b' } }, b: { url: 'https://example.com' } },
  tools: { 'a*': { scopes: ['s'], approval: true } },
  profiles: { p: { include: ['a*', { tag: 't' }] } },
}
const EDITOR_FILE = { mcpServers: CONFIG.sources }

const pathsIn = (value) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((it) => [key, ...it])])
    : []
const valueAt = (root, path) => path.reduce((value, key) => value[key], root)

/** A sample in which a few values have been replaced or added, by noise or by parts of any sample. */
function damaged(samples) {
  const keys = ['__proto__', 'constructor', 'toString', ...new Set(pathsIn(samples).flat())]
  const key = fc.constantFrom(...keys.filter((it) => it !== 'length'))
  const part = fc.oneof(
    fc.jsonValue({ maxDepth: 1 }),
    fc.dictionary(key, fc.jsonValue({ maxDepth: 0 }), { maxKeys: 2 }),
    fc.constantFrom(...pathsIn(samples).map((path) => valueAt(samples, path))),
  )
  const edits = fc.array(fc.tuple(fc.nat(), fc.option(key, { freq: 2 }), part), { maxLength: 4 })
  return fc.tuple(fc.constantFrom(...samples), edits).map(([sample, edits]) => {
    const copy = structuredClone(sample)
    for (const [at, added, value] of edits) {
      const paths = pathsIn(copy)
      const path = paths[at % paths.length]
      Object.defineProperty(valueAt(copy, path.slice(0, -1)), added ?? path.at(-1), {
        value: structuredClone(value),
        enumerable: true,
        configurable: true,
      })
    }
    return JSON.stringify(copy, undefined, 1)
  })
}

const mistyped = fc
  .tuple(
    damaged(CATALOGS),
    fc.array(fc.tuple(fc.nat(), fc.nat(3), fc.constantFrom(...'{}[]",:/*#&-\\\n\r '))),
  )
  .map(([text, typos]) =>
    typos.reduce((rest, [at, cut, typed]) => {
      const start = at % rest.length
      return rest.slice(0, start) + typed + rest.slice(start + cut)
    }, text),
  )

const worksOrExplains = (inputs, work) =>
  fc.assert(
    fc.asyncProperty(inputs, (input) =>
      work(input).catch((error) => {
        if (!(error instanceof ToolsiftError)) throw error
      }),
    ),
    { numRuns },
  )

async function checkCatalog(text, file) {
  const { tools } = await readContents(await parseDocuments(encodeText(text), file), file)
  for (const { tool, place } of tools) {
    expect(nameTool(tool).name).toMatch(SAFE_NAME)
    expect(place()).toMatch(/:\d+:\d+$/)
    if (tool.http) httpOperationSchema.parse(tool.http)
  }
  await lintTools(tools.map(({ tool }) => nameTool(tool)))
  return tools
}

it('gives tools or a clear error for a catalog of any shape', () =>
  worksOrExplains(damaged(CATALOGS), async (text) => void (await checkCatalog(text, 'a.json'))))

it.each(['a.json', 'a.yaml'])('gives tools or a clear error for a mistyped %s', (file) =>
  worksOrExplains(mistyped, async (text) => void (await checkCatalog(text, file))),
)

it('gives a config or a clear error for one of any shape', () =>
  worksOrExplains(damaged([CONFIG, EDITOR_FILE]), async (text) => {
    await readConfig({ config: join(folderWith({ 'mcp.json': text }), 'mcp.json') })
  }))

/** The ways in which each provider wraps a tool, and a list of them. */
const SHAPES = [
  (tools) => tools.map((it) => ({ ...it, inputSchema: schema })),
  (tools) => ({ jsonrpc: '2.0', result: { tools } }),
  (tools) => tools.map((it) => ({ type: 'function', function: { ...it, parameters: schema } })),
  (tools) => ({ tools: tools.map((it) => ({ ...it, input_schema: schema })) }),
  (tools) => ({ functionDeclarations: tools }),
  (tools) => ({ toolConfig: { tools: tools.map((toolSpec) => ({ toolSpec })) } }),
  (tools) => ({
    openapi: '3.1.0',
    paths: Object.fromEntries(
      tools.map(({ name }, i) => [`/${i}`, { get: { operationId: name } }]),
    ),
  }),
]
const SAVED_AS = [
  ['a.json', (value) => JSON.stringify(value)],
  [
    'a.json',
    (value) =>
      `\ufeff// Tools\r\n${JSON.stringify(value, undefined, '\t').replaceAll('\n', '\r\n')}`,
  ],
  [
    'a.jsonl',
    (value) =>
      [value]
        .flat()
        .map((line) => JSON.stringify(line))
        .join('\n\n'),
  ],
  ['a.yaml', (value) => dump(value)],
]
const validTools = fc.uniqueArray(
  fc.record({
    name: fc.stringMatching(/^[A-Za-z][\w.-]{0,30}$/),
    description: fc.string({ unit: 'grapheme' }),
  }),
  { minLength: 1, maxLength: 4, selector: ({ name }) => name },
)

it('reads every tool of a valid catalog, in any shape and however it was saved', () =>
  fc.assert(
    fc.asyncProperty(
      validTools,
      fc.constantFrom(...SHAPES),
      fc.constantFrom(...SAVED_AS),
      async (tools, shape, [file, write]) => {
        const catalog = join(folderWith({ [file]: write(shape(tools)) }), file)
        const listed = await (await searchOver(undefined, { catalog })).listTools()
        expect(listed.tools.map((it) => it.originalName).sort()).toEqual(
          tools.map((it) => it.name).sort(),
        )
      },
    ),
    { numRuns: numRuns / 3 },
  ))

it('accepts each sample before it is damaged', async () => {
  for (const sample of CATALOGS)
    expect(await checkCatalog(JSON.stringify(sample), 'a.json')).toHaveLength(1)
  expect((await readConfig({ config: CONFIG })).sources).toHaveLength(2)
  expect(
    (await readConfig({ config: join(folderWith({ 'mcp.json': EDITOR_FILE }), 'mcp.json') }))
      .sources,
  ).toHaveLength(2)
})
