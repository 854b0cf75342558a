import { symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Ajv2020 } from 'ajv/dist/2020.js'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { readDocuments } from '../../src/catalog/files.js'
import { toolsFromOpenApi } from '../../src/catalog/openapi/index.js'
import { httpOperationSchema } from '../../src/tool/http-operation.js'
import { folderWith } from '../support/files.js'
import { load } from './support.js'

const ajv = new Ajv2020({ strictTypes: false, strictRequired: false, validateFormats: false })

function check(tools) {
  for (const tool of tools) {
    ajv.compile(tool.inputSchema)
    expect(httpOperationSchema.parse(tool.http)).toEqual(tool.http)
  }
}

const fileWith = (spec, files) => join(folderWith({ 'api.yaml': spec, ...files }), 'api.yaml')

/** Its tools come in the order of their names. */
async function convert(spec) {
  const catalog = await load({ catalog: fileWith(spec) })
  check(catalog.tools)
  return catalog
}

/** The converter alone, for what a search does not show: the base URL, and the files that it read. */
async function convertFile(file, { root } = { root: dirname(file) }) {
  const result = await toolsFromOpenApi((await readDocuments(file))[0], { file, root })
  check(result.tools.map(({ tool }) => tool))
  return result
}

const specWith = (paths, components = {}) => ({ openapi: '3.0.3', paths, components })
const toolsOf = async (spec) => (await convert(spec)).tools
const ref = (name) => ({ $ref: `#/components/schemas/${name}` })
const object = (properties, more) => ({ type: 'object', properties, ...more })
const json = (schema) => ({ content: { 'application/json': { schema } } })
const posting = (schema, schemas) =>
  specWith({ '/x': { post: { requestBody: json(schema) } } }, { schemas })
const schemaOf = async (schema, schemas) =>
  (await toolsOf(posting(object({ value: schema }), schemas)))[0].inputSchema
const text = { type: 'string' }

describe('operations', () => {
  test('all inputs merge into one schema, and clashing names stay apart', async () => {
    const parameters = [
      { in: 'query', name: 'id', schema: text, description: 'A filter.' },
      { in: 'query', name: 'page[size]', schema: { type: 'integer' }, required: true },
      { in: 'header', name: 'X-Trace', schema: text },
    ]
    const body = object({ id: text, query_id: text }, { required: ['id'] })
    const patch = { operationId: 'edit', summary: 'Edit', description: 'Changes a user.' }
    const [tool] = await toolsOf(
      specWith({
        '/users/{id}': {
          parameters: [
            { in: 'path', name: 'id', schema: text },
            { in: 'header', name: 'x-trace' },
          ],
          patch: { ...patch, tags: ['users'], parameters, requestBody: json(body) },
        },
      }),
    )
    expect(tool).toMatchObject({
      name: 'edit',
      description: 'Edit. Changes a user.',
      tags: ['users'],
    })
    expect(tool.http).toEqual({
      method: 'PATCH',
      path: '/users/{id}',
      contentType: 'application/json',
      arguments: [
        { in: 'path', name: 'id' },
        { in: 'query', name: 'id', argument: 'query_id_4' },
        { in: 'query', name: 'page[size]', argument: 'page_size' },
        { in: 'header', name: 'X-Trace' },
        { in: 'field', name: 'id', argument: 'body_id' },
        { in: 'field', name: 'query_id' },
      ],
    })
    expect(tool.inputSchema.required).toEqual(['id', 'page_size', 'body_id'])
    expect(tool.inputSchema.properties.query_id_4).toEqual({ ...text, description: 'A filter.' })
  })

  test('one with no id or text is named and described by its method, path and tags', async () => {
    const tools = await toolsOf(
      specWith({
        '/users/{userId}': { get: { tags: ['UserAdmin'] }, delete: null },
        'x-note': { get: {} },
      }),
    )
    expect(tools.toReversed()).toMatchObject([
      {
        name: 'get_users_by_userId',
        description: 'Get users by user id (GET /users/{userId}). Part of: user admin.',
        annotations: { readOnlyHint: true },
        inputSchema: { properties: { userId: text }, required: ['userId'] },
      },
      {
        name: 'delete_users_by_userId',
        annotations: { readOnlyHint: false, destructiveHint: true },
      },
    ])
  })

  test('operations that share an id get distinct names, whatever their order', async () => {
    const paths = ['/a-b', '/a_b', '/c'].map((path) => [path, { get: { operationId: 'same' } }])
    async function namesByPath(entries) {
      const tools = await toolsOf(specWith(Object.fromEntries(entries)))
      return Object.fromEntries(tools.map(({ http, originalName }) => [http.path, originalName]))
    }
    const names = await namesByPath(paths)
    expect(new Set(Object.values(names)).size).toBe(3)
    expect(await namesByPath(paths.toReversed())).toEqual(names)
  })

  test('an argument in another script gets a safe name, and keeps its own in its text', async () => {
    const [{ inputSchema }] = await toolsOf(posting(object({ 名前: text, 住所: text })))
    expect(inputSchema.properties).toEqual({
      value: { ...text, description: '(名前)' },
      body_value: { ...text, description: '(住所)' },
    })
  })

  test('credentials are left out, and other tokens are not', async () => {
    const parameters = [
      { in: 'header', name: 'Authorization' },
      { in: 'header', name: 'token' },
      { in: 'query', name: 'sig' },
      { in: 'query', name: 'token', description: 'Authentication token.' },
    ]
    const requestBody = json(object({ token: { ...text, description: 'The invitation’s token.' } }))
    const securitySchemes = { signed: { type: 'apiKey', in: 'query', name: 'sig' } }
    const spec = specWith({ '/x': { post: { parameters, requestBody } } }, { securitySchemes })
    expect((await toolsOf(spec))[0].http.arguments).toEqual([{ in: 'field', name: 'token' }])
  })

  test.each([
    ['a list', { type: 'array', items: text }],
    ['a map', { type: 'object', additionalProperties: text }],
    ['a choice', { oneOf: [object({ a: text }), object({ b: text })] }],
  ])('a body that is %s stays one argument', async (_, schema) => {
    const [tool] = await toolsOf(posting(schema))
    expect(tool.http.arguments).toEqual([{ in: 'body', name: 'body' }])
  })

  test('a body made of parts gives all their fields but the read-only ones', async () => {
    const Base = object(
      { id: { ...text, readOnly: true }, name: text },
      { required: ['id', 'name'] },
    )
    const [tool] = await toolsOf(posting({ allOf: [ref('Base'), object({ age: text })] }, { Base }))
    expect(tool.inputSchema).toEqual(object({ name: text, age: text }, { required: ['name'] }))
  })

  test('Swagger 2 gives forms, files, list styles, a base URL and positions', async () => {
    const { tools, baseUrl } = await convertFile(
      fileWith(`swagger: 2.0
host: api.example.com
basePath: /v2
paths:
  /photos:
    post:
      parameters:
        - { in: query, name: tags, type: array, items: { type: string } }
        - { in: query, name: ids, type: array, collectionFormat: pipes }
        - { in: formData, name: photo, type: file, required: true }
    put:
      parameters: [{ in: body, name: it, schema: { $ref: '#/definitions/Photo' } }]
definitions:
  Photo: { properties: { title: { type: string } } }`),
    )
    expect(baseUrl).toBe('https://api.example.com/v2')
    expect(tools[0].place()).toMatch(/api\.yaml:7:7$/)
    expect(tools.map(({ tool }) => tool.http)).toMatchObject([
      {
        contentType: 'multipart/form-data',
        arguments: [{ explode: false }, { style: 'pipeDelimited' }, { name: 'photo', file: true }],
      },
      { contentType: 'application/json', arguments: [{ in: 'field', name: 'title' }] },
    ])
  })

  test('the base URL is the first whole address, with its variables filled', async () => {
    const variables = { region: { default: 'eu' } }
    const servers = [{ url: '/v1' }, { url: 'https://{region}.example.com', variables }]
    const { baseUrl, warnings } = await convertFile(fileWith({ ...specWith({}), servers }))
    expect(baseUrl).toBe('https://eu.example.com')
    expect(warnings).toEqual([expect.stringContaining('no operations')])
  })

  test('an unknown version is refused', async () => {
    await expect(convert('swagger: "1.2"')).rejects.toThrow(/api\.yaml:1:\d+: "swagger" must be/)
  })
})

describe('schemas', () => {
  test.each([
    [
      { ...text, nullable: true, enum: ['a', 'a', 1] },
      { type: ['string', 'null'], enum: ['a', '1', null] },
    ],
    [
      { type: 'Number', minimum: 0, exclusiveMinimum: true },
      { type: 'number', exclusiveMinimum: 0 },
    ],
    [{ ...text, format: 'snowflake', pattern: '\\p{Print}', maxLength: 'ten', xml: {} }, text],
    [
      { type: 'array', enum: ['a'] },
      { type: 'array', items: {} },
    ],
    [
      { type: 'integer', enum: ['1'], minimum: '1' },
      { type: 'integer', enum: [1], minimum: 1 },
    ],
    [
      { oneOf: [{ const: 1, title: 'LOW' }, { const: 2 }] },
      { description: '1: LOW', enum: [1, 2] },
    ],
    [object({ a: { ...text, required: true } }), object({ a: text }, { required: ['a'] })],
    [{ allOf: [ref('Id')], nullable: true }, { anyOf: [text, { type: 'null' }] }],
    [
      { ...ref('Id'), description: 'Mine.' },
      { ...text, description: 'Mine.' },
    ],
  ])('%j becomes %j', async (written, expected) => {
    expect((await schemaOf(written, { Id: text })).properties.value).toEqual(expected)
  })

  test('a recursive schema is defined once, and checks every level', async () => {
    const Node = object({ name: text, children: { type: 'array', items: ref('Node') } })
    const schema = await schemaOf(ref('Node'), { Node })
    expect(Object.keys(schema.$defs)).toEqual(['Node'])
    const accepts = (name) =>
      ajv.validate(schema, { value: { children: [{ children: [{ name }] }] } })
    expect([accepts('leaf'), accepts(1)]).toEqual([true, false])
  })

  test('a parent that lists its own children does not send a validator round for ever', async () => {
    const child = (name) => ({
      allOf: [ref('Pet'), object({ [name]: text }, { required: [name] })],
    })
    const Pet = { oneOf: [ref('Cat'), ref('Dog')] }
    const schema = await schemaOf(ref('Pet'), { Pet, Cat: child('purr'), Dog: child('bark') })
    const accepts = (value) => ajv.validate(schema, { value })
    expect([accepts({ purr: 'loud' }), accepts({})]).toEqual([true, false])
  })

  test('a heavily shared schema stays small, with its deep objects left open', async () => {
    const level = (n) =>
      object(
        Object.fromEntries(
          [...'abcdefgh'].map((key, i) => [key, ref(`S${(n * 8 + i + 1) % 500}`)]),
        ),
      )
    const schemas = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`S${n}`, level(n)]))
    const schema = await schemaOf(ref('S0'), schemas)
    expect(JSON.stringify(schema).length).toBeLessThan(10_000)
    expect(ajv.validate(schema, { value: { a: { a: 1 } } })).toBe(false)
    expect(ajv.validate(schema, { value: { h: { h: { h: { h: { h: {} } } } } } })).toBe(true)
  })

  test('any web of references gives a schema that a validator can run, or names a loop', async () => {
    const link = fc.constantFrom(...'ABC').map(ref)
    const { schema } = fc.letrec((tie) => {
      const inner = fc.oneof({ maxDepth: 3 }, link, tie('schema'))
      const list = fc.array(inner, { maxLength: 2 })
      const properties = fc.record({ a: inner })
      const keywords = {
        allOf: list,
        oneOf: list,
        items: inner,
        properties,
        nullable: fc.boolean(),
      }
      return { schema: fc.record(keywords, { requiredKeys: [] }) }
    })
    const named = fc.oneof({ arbitrary: schema, weight: 4 }, link)
    const property = fc.asyncProperty(fc.record({ A: named, B: named, C: named }), (schemas) =>
      schemaOf(ref('A'), schemas)
        .then(
          (made) => expect(ajv.validate(made, { value: { a: [{ a: null }] } })).toBe(true),
          (error) => expect(error.message).toContain('loop of references'),
        )
        .then(() => true),
    )
    await fc.assert(property, { numRuns: 60 })
  })
})

describe('references', () => {
  test('other files are followed from where they lie, and listed', async () => {
    const file = fileWith(specWith({ '/x': { $ref: 'paths/x%20y.yaml' } }), {
      'paths/x y.yaml': { post: { requestBody: json({ $ref: '../types.json#/User' }) } },
      'types.json': { User: object({ id: { $ref: '#/Id' } }), Id: text },
    })
    const { tools, files } = await convertFile(file)
    expect(tools[0].tool.inputSchema).toEqual(object({ id: text }))
    expect(files).toEqual([
      expect.stringMatching(/x y\.yaml$/),
      expect.stringMatching(/types\.json$/),
    ])
  })

  test('a file outside the folder is refused, by path or by link', async () => {
    const folder = folderWith({
      'private.json': text,
      'catalog/up.json': posting({ $ref: '../private.json' }),
      'catalog/linked.json': posting({ $ref: 'link.json' }),
    })
    const root = join(folder, 'catalog')
    symlinkSync(join(folder, 'private.json'), join(root, 'link.json'))
    for (const name of ['up.json', 'linked.json']) {
      await expect(load({ catalog: join(root, name) })).rejects.toThrow(
        "outside the catalog's folder",
      )
    }
  })

  test('without a folder no other file is read', async () => {
    const folder = folderWith({ 'api.json': posting({ $ref: 'id.json' }), 'id.json': text })
    const { tools, files, warnings } = await convertFile(join(folder, 'api.json'), {})
    expect([tools[0].tool.inputSchema.properties.body, files]).toEqual([{}, []])
    expect(warnings).toHaveLength(1)
  })

  test.each([
    ['https://schemas.invalid/user.json', 'never fetched'],
    ['#/components/schemas/Gone', 'points to nothing'],
  ])('a schema at %s is left open, with a warning', async ($ref, reason) => {
    const { tools, warnings } = await convert(posting(object({ a: { $ref }, b: { $ref } })))
    expect(tools[0].inputSchema.properties).toEqual({ a: {}, b: {} })
    expect(warnings).toEqual([expect.stringContaining(reason)])
  })

  test('a broken reference matters only where a request needs it', async () => {
    const gone = { $ref: '#/components/gone' }
    expect(await toolsOf(specWith({ '/x': { get: { responses: { 200: gone } } } }))).toHaveLength(1)
    await expect(convert(specWith({ '/x': { get: { parameters: [gone] } } }))).rejects.toThrow(
      /api\.yaml:\d+:\d+: \$ref "#\/components\/gone" points to nothing/,
    )
    await expect(convert(posting({ $ref: 'gone.json' }))).rejects.toThrow('does not exist')
  })

  test('a loop is refused', async () => {
    await expect(convert(posting(ref('A'), { A: ref('B'), B: ref('A') }))).rejects.toThrow('loop')
  })

  test('a small spec that stands for a huge catalog is refused', async () => {
    const description = 'x'.repeat(1000)
    const parameters = Array.from({ length: 200 }, (_, i) => ({
      in: 'query',
      name: `p${i}`,
      description,
    }))
    const paths = Array.from({ length: 600 }, (_, i) => [`/p${i}`, { $ref: '#/components/item' }])
    const spec = specWith(Object.fromEntries(paths), { item: { get: { parameters } } })
    await expect(convert(spec)).rejects.toThrow('limit of 100 MB')
  })
})
