import { trace } from '@opentelemetry/api'
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { describe, expect, it } from 'vitest'
import { createApp } from '../../src/http/index.js'
import { clientOf, deployment } from '../support/api.js'
import { OFFICE_TOOLS, searchOver } from '../support/search.js'

const search = await searchOver(OFFICE_TOOLS)
const app = createApp({ search })
const ask = clientOf(app)

describe('routes', () => {
  it('gives the library’s own reply to a search', async () => {
    const request = { query: 'refund a payment', explain: true, format: 'openai-chat' }
    expect((await ask('POST /v1/search', request)).body).toEqual(await search.search(request))
  })

  it('pages through every tool once', async () => {
    const first = (await ask('GET /v1/tools?limit=4')).body
    const second = (await ask(`GET /v1/tools?limit=4&cursor=${first.nextCursor}`)).body
    expect(new Set([...first.tools, ...second.tools].map(({ name }) => name)).size).toBe(7)
    expect([first.total, second.tools.length, second.nextCursor]).toEqual([7, 3, undefined])
    expect((await ask('GET /v1/tools?source=mail&source=billing&readOnly=true')).body.total).toBe(2)
  })

  it('loads tools by either name, and lists the missing', async () => {
    const { body } = await ask('POST /v1/tools/load', {
      names: ['send_email', 'mail__send_email', 'nope', '__proto__'],
    })
    expect(body).toMatchObject({
      tools: [{ name: 'mail__send_email' }],
      missing: ['nope', '__proto__'],
    })
  })
})

describe('a caller’s mistake', () => {
  const deep = `{"query":"a","attributes":{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}}`
  it.each([
    ['malformed JSON', 'POST /v1/search', '{"query": ', 400, 'invalid_request', 'not valid JSON'],
    ['no body', 'POST /v1/search', undefined, 400, 'invalid_request', 'not valid JSON'],
    ['a bare string', 'POST /v1/search', '"mail"', 400, 'invalid_request', 'JSON object'],
    [
      'an empty query',
      'POST /v1/search',
      { query: '' },
      400,
      'invalid_request',
      'query: must not be empty',
    ],
    ['deep nesting', 'POST /v1/search', deep, 400, 'invalid_request', '128'],
    [
      'a huge body',
      'POST /v1/search',
      { query: 'a'.repeat(2 ** 20) },
      413,
      'body_too_large',
      '1 MB',
    ],
    [
      'an unknown profile',
      'POST /v1/search',
      { query: 'a', profile: 'x' },
      404,
      'not_found',
      'no profile',
    ],
    ['a limit in words', 'GET /v1/tools?limit=many', undefined, 400, 'invalid_request', 'limit'],
    ['the wrong method', 'GET /v1/search', undefined, 405, 'method_not_allowed', 'POST'],
    ['an unknown route', 'GET /v2/%E0%A4%A', undefined, 404, 'not_found', 'no such route'],
  ])('%s is named, and is no 500', async (_, route, body, status, code, message) => {
    expect(await ask(route, body)).toMatchObject({
      status,
      body: { error: { code, message: expect.stringContaining(message) } },
    })
  })
})

it('keeps the text of an unforeseen failure on the server', async () => {
  const errors = []
  const failing = await searchOver(OFFICE_TOOLS, {
    providers: [() => Promise.reject(new Error('db password'))],
  })
  const reply = await clientOf(
    createApp({ search: failing, onError: (error) => errors.push(error.message) }),
  )('POST /v1/search', { query: 'a' })
  expect([reply.status, errors]).toEqual([500, ['db password']])
  expect(JSON.stringify(reply.body)).not.toContain('password')
})

it('without keys, answers only at a loopback name and from its own origin', async () => {
  const statusOf = async (url, origin) =>
    (await app.request(`${url}/v1/status`, { headers: origin ? { origin } : {} })).status
  expect(await statusOf('http://127.0.0.1:8787', 'http://127.0.0.1:8787')).toBe(200)
  expect(await statusOf('http://localhost.example.com:8787')).toBe(403)
  expect(await statusOf('http://localhost:8787', 'https://example.com')).toBe(403)
  expect(await statusOf('http://localhost:8787', 'null')).toBe(403)
})

it('describes every route in /openapi.json, as it really answers', async () => {
  const { app, keyFor, publish } = await deployment()
  await publish([...OFFICE_TOOLS.slice(1), { name: 'undescribed' }])
  const admin = await keyFor({ role: 'admin' })
  const { paths } = (await admin('GET /openapi.json')).body
  const query = 'refund a payment'
  const calls = [
    ['POST /v1/search', { query, explain: true }],
    ['GET /v1/tools'],
    ['POST /v1/tools/load', { names: ['search_inbox'] }],
    ['GET /v1/status'],
    ['POST /v1/feedback', { query, tool: 'refund_payment' }],
    ['GET /v1/feedback'],
    ['DELETE /v1/feedback/{tool}'],
    ['DELETE /v1/feedback'],
    ['PUT /v1/profiles/{name}', { include: [{ source: 'mail' }] }],
    ['GET /v1/profiles'],
    ['GET /v1/profiles/{name}'],
    ['DELETE /v1/profiles/{name}'],
    ['POST /v1/why', { query, tool: 'search_inbox' }],
    ['GET /v1/lint'],
    ['GET /v1/snapshots'],
    ['POST /v1/snapshots/rollback', { dryRun: true }],
    ['GET /healthz'],
  ]
  const ajv = new Ajv2020()
  let revision: unknown
  for (const [route, request] of calls) {
    const [method, path] = route.split(' ')
    const sent = route.replace('{tool}', 'billing__refund_payment').replace('{name}', 'mail')
    const { body } = await admin(
      sent,
      request,
      method === 'DELETE' ? { 'if-match': revision ?? '' } : {},
    )
    revision = body.revision ?? revision
    const { schema } =
      paths[path][method.toLowerCase()].responses['2XX'].content['application/json']
    expect(ajv.validate(schema, body), `${route}: ${ajv.errorsText()}`).toBe(true)
  }
  const served = app.routes
    .filter(({ path }) => /^\/v1\/[^*]/.test(path))
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)/, '{$1}')}`)
  expect(calls.map(([route]) => route)).toEqual(expect.arrayContaining(served))
})

describe('observation', () => {
  it('logs one entry a request, with the query only by option', async () => {
    const entries = []
    const { keyFor, instance, first } = await deployment({
      onRequest: (entry) => entries.push(entry),
    })
    const caller = await keyFor()
    const request = { query: 'refund a payment', limit: 1 }
    const { headers } = await caller('POST /v1/search', request, { 'x-request-id': 'trace-1' })
    const timings = Object.fromEntries(
      ['auth', 'snapshot', 'access', 'embed', 'rank', 'total'].map((phase) => [
        phase,
        expect.any(Number),
      ]),
    )
    expect(entries).toEqual([
      {
        id: 'trace-1',
        at: expect.any(String),
        action: 'search',
        outcome: 'done',
        method: 'POST',
        route: '/v1/search',
        status: 200,
        keyId: caller.id,
        snapshot: first.snapshot,
        match: 'strong',
        tools: ['billing__refund_payment'],
        timings,
      },
    ])
    expect(headers.get('server-timing')).toMatch(/embed;dur=[\d.]+, rank;dur=[\d.]+, total;dur=/)

    await clientOf(instance({ logQueries: true }), caller.key)('POST /v1/search', request, {
      'x-request-id': 'a "b"',
    })
    expect(entries[1]).toMatchObject({
      query: request.query,
      id: expect.stringMatching(/^[0-9a-f-]{36}$/),
    })
  })

  it('makes a span for the request and each phase', async () => {
    const exporter = new InMemorySpanExporter()
    trace.setGlobalTracerProvider(
      new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
    )
    await ask('POST /v1/search', { query: 'refund that payment' })
    const spans = exporter.getFinishedSpans()
    expect(spans.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['toolsift.embed', 'toolsift.rank', 'POST /v1/search']),
    )
    expect(spans.at(-1).attributes).toMatchObject({
      'toolsift.match': 'strong',
      'http.response.status_code': 200,
    })
  })
})
