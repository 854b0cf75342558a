import { Ajv2020 } from 'ajv/dist/2020.js'
import { describe, expect, it } from 'vitest'
import { toDefinition } from '../../src/agent/index.js'
import { FORMATS } from '../../src/tool/formats.js'

const SCHEMA_OF = {
  'openai-chat': (it) => it.function.parameters,
  'openai-responses': (it) => it.parameters,
  anthropic: (it) => it.input_schema,
  gemini: (it) => it.parametersJsonSchema,
  bedrock: (it) => it.toolSpec.inputSchema.json,
}

const toolWith = (inputSchema) => ({ name: 'act', description: 'Act.', inputSchema })
const needs = (name, type, rest = {}) => ({
  properties: { [name]: { type } },
  required: [name],
  ...rest,
})
const accepts = (schema, value) => new Ajv2020({ strict: false }).validate(schema, value)

describe.each(Object.entries(SCHEMA_OF))('the %s format', (format, schemaOf) => {
  const written = (schema) => schemaOf(toDefinition(toolWith(schema), format))

  it.each([
    ['nothing', {}, [{}], []],
    [
      'anyOf',
      { anyOf: [needs('id', 'number'), needs('url', 'string')] },
      [{ id: 1 }, { url: '' }],
      [{ id: '' }],
    ],
    [
      'oneOf',
      { oneOf: [needs('id', 'number'), needs('id', 'string')] },
      [{ id: 1 }, { id: '' }],
      [{}],
    ],
    [
      'allOf',
      { allOf: [needs('a', 'number'), needs('b', 'number')] },
      [{ a: 1, b: 2 }],
      [{ a: 1 }],
    ],
    ['$ref', { $ref: '#/$defs/it', $defs: { it: needs('a', 'number') } }, [{ a: 1 }], [{}]],
    ['const', needs('a', 'number', { const: { a: 1 } }), [{ a: 1 }], [{}]],
    ['not', needs('a', 'number', { not: { required: ['b'] } }), [{ a: 1 }], [{}]],
    [
      'an odd name',
      needs('$top[]', 'number', { additionalProperties: false }),
      [{ '$top[]': 1 }],
      [{ '$top[]': '' }, {}],
    ],
  ])('has a plain object for a root with %s', (_, schema, good, bad) => {
    const root = written(schema)
    expect(root).toMatchObject({ type: 'object', properties: {} })
    for (const keyword of ['anyOf', 'oneOf', 'allOf', '$ref', 'not', 'const'])
      expect(root).not.toHaveProperty(keyword)
    for (const value of good) expect(accepts(root, value)).toBe(true)
    for (const value of bad) expect(accepts(root, value)).toBe(false)
  })

  it('gives every array its items, and leaves the tool as it was', () => {
    const schema = { properties: { rows: { type: 'array', items: { type: ['array', 'null'] } } } }
    expect(written(schema).properties.rows.items.items).toEqual({})
    expect(schema.properties.rows.items).not.toHaveProperty('items')
  })
})

it('keeps names that Anthropic refuses out of properties, for Anthropic alone', () => {
  const tool = toolWith({ properties: { $filter: { type: 'string' }, top: { type: 'number' } } })
  const keysIn = (format) => Object.keys(SCHEMA_OF[format](toDefinition(tool, format)).properties)
  expect(keysIn('anthropic')).toEqual(['top'])
  expect(keysIn('openai-chat')).toEqual(['$filter', 'top'])
})

it('leaves an MCP schema whole', () => {
  const schema = { type: 'object', anyOf: [needs('id', 'number')] }
  expect(toDefinition(toolWith(schema), 'mcp').inputSchema).toEqual(schema)
})

it('gives Bedrock a description that is not empty', () => {
  expect(toDefinition({ ...toolWith({}), description: '' }, 'bedrock').toolSpec.description).toBe(
    'act',
  )
})

it.each(FORMATS)('leaves the schema out of a %s summary', (format) => {
  const summary = JSON.stringify(
    toDefinition(toolWith(needs('marker', 'number')), format, 'summary'),
  )
  expect(summary).toContain('Act.')
  expect(summary).not.toContain('marker')
})
