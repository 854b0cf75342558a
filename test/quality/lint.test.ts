import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { createApi, createMemoryStore } from '../../src/index.js'
import { lintTools } from '../../src/quality/lint.js'
import { clientOf } from '../support/api.js'
import { folderWith } from '../support/files.js'
import { model } from '../support/search.js'

const store = createMemoryStore()

async function lint(tools, options) {
  const api = createApi({ tools, store, model, keyless: { scopes: [] }, ...options })
  return (await clientOf(api)('GET /v1/lint')).body.findings
}

const tool = (name, more = {}) => ({
  name,
  description: `Does ${name}.`,
  inputSchema: { type: 'object' },
  ...more,
})
const inBrief = ({ severity, rule, tool }) => `${severity} ${rule} ${tool}`
const found = async (tools, options) => (await lint(tools, options)).map(inBrief)
const taking = (properties, more) =>
  tool('t', { inputSchema: { type: 'object', properties, ...more } })

describe('descriptions', () => {
  test.each(['', ' \n', 'TODO', 'No description.'])(
    '%j counts as empty, and not as a twin',
    async (description) => {
      expect(await found([tool('a', { description }), tool('b', { description })])).toEqual([
        'advice empty-description a',
        'advice empty-description b',
      ])
    },
  )

  test('one that was made from an operation’s path counts as empty', async () => {
    const get = { operationId: 'a', description: 'List bans (GET /bans).' }
    const post = { operationId: 'b', description: 'Does b.' }
    const folder = folderWith({
      'api.json': { openapi: '3.0.3', paths: { '/bans': { get, post } } },
    })
    expect(await found(undefined, { catalog: join(folder, 'api.json') })).toEqual([
      'advice empty-description a',
    ])
  })

  test('twins are one finding, whatever their case and punctuation', async () => {
    const texts = ['Get a user.', 'get a  user', 'Get a User!', 'Get a team.']
    const findings = await lint(texts.map((description, i) => tool(`t${i}`, { description })))
    expect(findings).toMatchObject([{ rule: 'twin-description', tool: 't0', others: ['t1', 't2'] }])
  })
})

describe('tools that lie close together', () => {
  // The model cannot be told how close two tools lie, so these go straight to the rules.
  async function pair([a, aText, b, bText], similarity = 0.95) {
    const tools = [
      tool(a, { originalName: a, description: aText }),
      tool(b, { originalName: b, description: bText }),
    ]
    const similar = (index) => (index === 0 ? [{ index: 1, similarity }] : [])
    return (await lintTools(tools, { similar })).map(inBrief)
  }

  test.each([
    ['get_weather', 'Get the weather now.', 'fetchWeather', 'Fetch the current weather.'],
    ['search_docs', 'Search the docs.', 'find_documents', 'Find documents by keyword.'],
    ['upload_v1', 'Upload a file.', 'upload_v2', 'Uploads one file.'],
    ['get_temperature', 'Returns the temperature.', 'temperature', 'Retrieves the temperature.'],
  ])('%s (%s) is confusable with %s', async (...texts) => {
    expect(await pair(texts)).toEqual([`advice confusable ${texts[0]}`])
    expect(await pair(texts, 0.7)).toEqual([])
  })

  test.each([
    ['get_user', 'Shows a user.', 'delete_user', 'Drops a user.'],
    ['get_user', 'Get one user.', 'get_users', 'Get all users.'],
    ['delete_role', 'Delete a role.', 'delete_member_role', 'Delete a member’s role.'],
    ['list_hostpools', 'List host pools.', 'list_hostpools_hosts', 'List a pool’s hosts.'],
    ['get_test', 'Get a load test.', 'get_testrun', 'Get a test run.'],
    ['miles_to_km', 'Convert miles to km.', 'km_to_miles', 'Convert km to miles.'],
    ['read_v1', 'Read a file. Deprecated.', 'read_v2', 'Read a file.'],
  ])('%s (%s) is told apart from %s', async (...texts) => {
    expect(await pair(texts)).toEqual([])
  })
})

describe('hidden characters', () => {
  test.each([
    ['Send\u{e0068}\u{e0069} mail', 'error'],
    ['Send \u202eliam', 'error'],
    ['Send \x1b[8mmail', 'error'],
    ['Send\u200b mail', 'advice'],
  ])('%j is an %s, wherever it stands', async (text, severity) => {
    for (const subject of [tool('t', { description: text }), taking({ to: { enum: [text] } })]) {
      expect(await found([subject])).toEqual([`${severity} hidden-characters t`])
      expect((await lint([subject]))[0].message).toMatch(/^[ -~]+U\+[ -~]+$/)
    }
  })

  test.each([
    'Warn \u26a0\ufe0f\r\n\tthe team \u{1f469}\u{1f3fd}\u200d\u{1f4bb}',
    'Flag \u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}',
    'می\u200cخواهم',
  ])('%j is ordinary writing', async (description) => {
    expect(await found([tool('t', { description })])).toEqual([])
  })
})

describe('schemas', () => {
  test.each([
    [{ a: { type: 'dict' } }, '"dict" is not a JSON Schema type in "a"'],

    [{ a: { type: 'string', required: true } }, '"required" must be a list'],
    [{ a: 'string' }, '"a" is not a schema'],
    [{ a: { $ref: '#/$defs/Gone' } }, 'points to nothing'],
    [{ a: { minimum: 0, exclusiveMinimum: true } }, 'must be a number'],
  ])('a provider refuses %j', async (properties, reason) => {
    expect(await lint([taking(properties)])).toMatchObject([
      { rule: 'refused-schema', severity: 'error', message: expect.stringContaining(reason) },
    ])
  })

  test('what is put right before sending, or only looks like a keyword, is no finding', async () => {
    const properties = {
      type: { type: 'string' },
      required: { $ref: '#/$defs/Flag' },
      'page[size]': { type: 'array' },
    }
    const more = { anyOf: [{ required: ['type'] }], $defs: { Flag: { type: 'boolean' } } }
    expect(await found([taking(properties, more)])).toEqual([])
  })

  test('a huge one is advice', async () => {
    const values = Array.from({ length: 2000 }, (_, i) => `value-${i}`)
    expect(await found([taking({ a: { enum: values } })])).toEqual(['advice huge-schema t'])
  })
})

test('a requirement is a finding just when a search cannot follow it', async () => {
  const tools = [
    tool('login', { source: 'shop' }),
    tool('login', { source: 'bank' }),
    tool('get_inbox', { source: 'bank' }),
    tool('buy', { source: 'shop', requires: ['login', 'bank__login', 'getInbox'] }),
    tool('send', { source: 'mail', requires: ['login'] }),
    tool('sign', { source: 'mail', requires: ['pen'] }),
  ]
  expect((await found(tools)).filter((it) => it.startsWith('error'))).toEqual([
    'error unknown-requirement mail__send',
    'error unknown-requirement mail__sign',
  ])
})

test('a server answers other requests while it lints', async () => {
  const properties = Object.fromEntries(
    Array.from({ length: 300 }, (_, i) => [`p${i}`, { type: 'string' }]),
  )
  const tools = Array.from({ length: 400 }, (_, i) =>
    tool(`t${i}`, { inputSchema: { properties } }),
  )
  const ask = clientOf(createApi({ tools, store, model, keyless: { scopes: [] } }))
  await ask('GET /v1/status')
  let isLinting = true
  const linting = ask('GET /v1/lint').finally(() => {
    isLinting = false
  })
  let answered = 0
  for (; isLinting; answered++)
    await setTimeout(1).then(() => ask('POST /v1/search', { query: 't1' }))
  expect((await linting).status).toBe(200)
  expect(answered).toBeGreaterThan(3)
})
