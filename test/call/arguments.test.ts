import { describe, expect, it } from 'vitest'
import * as z from 'zod'
import { createToolbox, defineTool } from '../../src/agent/index.js'

/** What a tool with this input is run with, or what the model is told instead. */
async function outcomeOf(input, args) {
  const ran = []
  const tool = defineTool({
    name: 't',
    description: '',
    input,
    run: (given) => ran.push(given),
  })
  const toolbox = await createToolbox({ tools: [tool] })
  const { answers } = await toolbox.run([{ id: 'c', name: 't', arguments: args }])
  return ran[0] ?? answers[0].text
}
const taking = (value, more) => ({ type: 'object', properties: { value }, ...more })
const REFUSED = expect.stringContaining('are not valid')

describe('a value of another type', () => {
  it.each([
    [{ type: 'integer' }, '2', 2],
    [{ type: ['number', 'null'] }, '-1.5', -1.5],
    [{ type: 'boolean' }, 'false', false],
    [{ enum: [1, 2] }, '2', 2],
    [{ type: 'array', items: { type: 'integer' } }, '["1", 2]', [1, 2]],
    [{ anyOf: [taking({ type: 'integer' }), { type: 'null' }] }, '{"value": "3"}', { value: 3 }],
    [{ type: ['string', 'integer'] }, '2', '2'],
    [{ type: 'integer' }, '9007199254740993', 9007199254740993n],
    [{ type: 'number' }, '100000000000000000000', 1e20],
    [{ type: 'number' }, 6.02e23, 6.02e23],
    [{ type: 'number' }, 1e18, 1e18],
    [{ type: 'number' }, '1.5e20', 1.5e20],
    [{ anyOf: [{ type: 'integer' }, { type: 'string', enum: ['all'] }] }, '2', 2],
    [{ patternProperties: { '^a': { type: 'integer' } } }, { a: '2' }, { a: 2 }],
    [
      {
        oneOf: ['integer', 'string'].map((type) => ({
          properties: { kind: { const: type }, id: { type } },
        })),
      },
      { kind: 'integer', id: '2' },
      { kind: 'integer', id: 2 },
    ],
  ])('for %j, %j is read as %s', async (schema, value, read) => {
    expect(await outcomeOf(taking(schema), { value })).toEqual({ value: read })
  })

  it.each([
    [{ type: 'integer' }, '2.5'],
    [{ type: 'integer' }, '007'],
    [{ type: 'integer' }, ''],
    [{ type: 'integer' }, '1.234567890123456789e18'],
    [{ type: 'integer' }, 2 ** 60],
    [{ type: 'integer' }, 1e18],
    [{ type: 'number' }, 2 ** 60],
    [{ type: 'integer', enum: ['1234567890123456789'] }, '1234567890123456788'],
    [{ type: 'boolean' }, 'yes'],
    [{ type: 'string' }, 1.1],
    [{ type: 'object' }, '[1]'],
  ])('for %j, %j is refused', async (schema, value) => {
    expect(await outcomeOf(taking(schema), { value })).toEqual(REFUSED)
  })

  it('is read for a Zod schema too, which never gets a rounded number', async () => {
    const input = z.object({ id: z.string(), limit: z.number() })
    expect(await outcomeOf(input, '{"id": 9007199254740993, "limit": "2"}')).toEqual({
      id: '9007199254740993',
      limit: 2,
    })
    expect(await outcomeOf(input, '{"id": "a", "limit": 9007199254740993}')).toEqual(REFUSED)
  })
})

it('gives a required field its default, at any depth, and leaves an optional one out', async () => {
  const $defs = { Kind: { enum: ['png', 'jpeg'], default: 'png' } }
  const shot = {
    properties: { kind: { $ref: '#/$defs/Kind' }, scale: { default: 1 } },
    required: ['kind'],
  }
  const input = taking({ type: 'array', items: shot, default: [] }, { $defs, required: ['value'] })
  expect(await outcomeOf(input, {})).toEqual({ value: [] })
  expect(await outcomeOf(input, { value: [{}] })).toEqual({ value: [{ kind: 'png' }] })
})

describe('checking ends', () => {
  const SLOPPY = '([A-Za-z0-9]+\\s?)*$'
  const SENTENCE = 'Customers cannot download their invoices since Monday morning'

  it.each([`^${SLOPPY}`, `^(?!x)(?=.*[A-Z])${SLOPPY}`])('for the pattern %s', async (pattern) => {
    const input = taking({ type: 'string', pattern })
    expect(await outcomeOf(input, { value: SENTENCE })).toEqual({ value: SENTENCE })
    expect(await outcomeOf(input, { value: `${SENTENCE}.` })).toContain(
      'value: String does not match pattern',
    )
  })

  it('for a pattern of keys, and still enforces what RE2 cannot run', async () => {
    const input = {
      patternProperties: { [`^${SLOPPY}`]: { type: 'boolean' } },
      additionalProperties: false,
    }
    expect(await outcomeOf(input, { [SENTENCE]: true })).toEqual({ [SENTENCE]: true })
    for (const args of [{ [SENTENCE]: 1 }, { [`${SENTENCE}.`]: true }])
      expect(await outcomeOf(input, args)).toEqual(REFUSED)
    expect(await outcomeOf(taking({ pattern: '^(.)\\1$' }), { value: 'ab' })).toEqual(REFUSED)
  })

  const filter = { $ref: '#/$defs/Filter' }
  const filterOf = (...tags) => {
    const branch = (op) => ({ properties: { args: { items: filter }, op }, required: ['op'] })
    return taking(filter, { $defs: { Filter: { anyOf: tags.map(branch) } } })
  }
  const nested = (depth, op) =>
    depth === 0 ? { op } : { op: 'and', args: [nested(depth - 1, op)] }

  it('for a deep recursive choice, valid or not', async () => {
    const input = filterOf({ const: 'and' }, { const: 'or' }, { const: 'not' })
    expect(await outcomeOf(input, { value: nested(40, 'or') })).toEqual({ value: nested(40, 'or') })
    expect(await outcomeOf(input, { value: nested(40, 'xor') })).toEqual(REFUSED)
    expect(await outcomeOf(filterOf({}, {}, {}), { value: nested(40, 'or') })).toContain(
      'too long to check',
    )
  })

  it('for a long list that must be unique', async () => {
    const [input, value] = [
      taking({ uniqueItems: true }),
      Array.from({ length: 100_000 }, (_, i) => ({ i })),
    ]
    expect((await outcomeOf(input, { value })).value).toHaveLength(100_000)
    for (const list of [
      [1, 1],
      [...value, { i: 99_999 }],
    ])
      expect(await outcomeOf(input, { value: list })).toEqual(REFUSED)
  })
})

it('refuses an id that a schema in code would round', async () => {
  expect(
    await outcomeOf(z.object({ id: z.coerce.number() }), '{"id": 1234567890123456789}'),
  ).toContain('without rounding')
})

it.each([
  ['Zod', z.object({ value: z.string().regex(/^([A-Za-z0-9]+\s?)*$/) })],
  ['a lookbehind', taking({ type: 'string', pattern: '^([A-Za-z0-9]+\\s?)*(?<!\\s)$' })],
])('stops a pattern that would run for years under %s', async (_, input) => {
  const value = 'Please send the quarterly report to the finance team today.'
  expect(await outcomeOf(input, { value })).toContain('take too long')
})

it('checks many values against a long choice', async () => {
  const oneOf = Array.from({ length: 250 }, (_, i) => ({ const: `c${i}` }))
  const value = oneOf.slice(0, 100).map((it) => it.const)
  expect(await outcomeOf(taking({ type: 'array', items: { oneOf } }), { value })).toEqual({ value })
})
