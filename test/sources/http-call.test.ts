import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { inspect } from 'node:util'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createUpstream } from '../../src/index.js'
import { callHttpOperation } from '../../src/sources/http/call.js'
import { folderWith } from '../support/files.js'

/** Gives a function that runs the one operation of an OpenAPI document, through an upstream. */
async function runnerOf({ method, path, ...operation }, { variables, ...settings }) {
  const paths = { [path]: { [method]: { operationId: 'it', ...operation } } }
  const file = join(folderWith({ 'api.json': { openapi: '3.0.3', paths } }), 'api.json')
  const upstream = await createUpstream({
    sources: { api: { path: file, ...settings } },
    variables,
  })
  const { run } = upstream.resolve({ name: 'api__it' })
  return (args, signal) => run(args, { caller: { scopes: [] }, signal })
}

/** How an error starts when the fault is the API's, and not the call's. */
const SOURCE_FAILED = 'The source "api" failed: '

function expectBadArgument(error, name) {
  expect(error).toMatchObject({ name: 'ToolError', message: expect.stringContaining(`"${name}"`) })
  expect(error.message).not.toContain(SOURCE_FAILED)
}

/** A loopback API that records what it is sent. */
async function api(answer = (_request, response) => response.end()) {
  const seen = []
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request
    seen.push({ method, url, headers, body: await buffer(request) })
    answer(request, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const stop = () => server.close().closeAllConnections()
  onTestFinished(stop)
  const origin = `http://127.0.0.1:${server.address().port}`
  const call = async (operation, args = {}, { signal, ...settings } = {}) =>
    (await runnerOf(operation, { baseUrl: `${origin}/v1`, ...settings }))(args, signal)
  const sent = async (...given) => {
    await call(...given)
    return seen.at(-1)
  }
  return { origin, seen, call, sent, stop }
}

const get = (path, ...parameters) => ({ method: 'get', path, parameters })
const post = (type, properties) => ({
  method: 'post',
  path: '/x',
  requestBody: {
    content: { [type]: { schema: properties ? { type: 'object', properties } : {} } },
  },
})
const byId = get('/users/{id}/keys', { in: 'path', name: 'id' })
const answering = (type, body) =>
  api((_, response) => response.writeHead(200, { 'content-type': type }).end(body))

describe('arguments', () => {
  test('each goes to its own place, and one that is not listed goes nowhere', async () => {
    const { sent } = await api()
    const operation = {
      ...post('application/json', { id: {}, note: {} }),
      parameters: [
        { in: 'path', name: 'id' },
        { in: 'query', name: 'id' },
        { in: 'query', name: 'constructor' },
        { in: 'query', name: 'page' },
        { in: 'header', name: 'If-Match' },
        { in: 'cookie', name: 'theme' },
      ],
      path: '/users/{id}',
    }
    const args = { id: 1, query_id: 'a&b=c', 'If-Match': 'v3', theme: 'a; b=c', body_id: 3 }
    const request = await sent(operation, { ...args, note: null, page: null, other: 1 })
    expect(request).toMatchObject({
      method: 'POST',
      url: '/v1/users/1?id=a%26b%3Dc',
      headers: {
        'if-match': 'v3',
        cookie: 'theme=a%3B%20b%3Dc',
        'content-type': 'application/json',
      },
    })
    expect(JSON.parse(request.body)).toEqual({ id: 3, note: null })
  })

  const list = ['a', 'b,c']
  const object = { r: 1, g: 2 }
  test.each([
    ['path', {}, list, '/a,b%2Cc'],
    ['path', { explode: true }, object, '/r=1,g=2'],
    ['path', { style: 'label', explode: true }, list, '/.a.b%2Cc'],
    ['path', { style: 'matrix' }, object, '/;v=r,1,g,2'],
    ['path', { style: 'matrix', explode: true }, list, '/;v=a;v=b%2Cc'],
    ['query', {}, list, '/?v=a&v=b%2Cc'],
    ['query', {}, object, '/?r=1&g=2'],
    ['query', {}, false, '/?v=false'],
    ['query', { explode: false }, list, '/?v=a,b%2Cc'],
    ['query', { style: 'spaceDelimited' }, [1, 2], '/?v=1%202'],
    ['query', { style: 'pipeDelimited' }, [1, 2], '/?v=1%7C2'],
    ['query', { style: 'deepObject' }, { a: { b: [7] } }, '/?v%5Ba%5D%5Bb%5D%5B0%5D=7'],
    ['query', { content: { 'application/json': {} } }, { a: 1 }, '/?v=%7B%22a%22%3A1%7D'],
  ])('in a %s with %j, %j is written %s', async (place, style, v, expected) => {
    const { sent } = await api()
    const operation = get(place === 'path' ? '/{v}' : '/', { in: place, name: 'v', ...style })
    expect((await sent(operation, { v })).url).toBe(`/v1${expected}`)
  })

  test.for([
    '',
    '.',
    '..',
    '%2e',
    '%2E%2e',
    '.%252e',
    '../admin',
    'a/..',
    '..\\a',
    '..;',
    [],
    null,
  ])('the path value %j is refused before anything is sent', async (id) => {
    const { call, seen } = await api()
    expectBadArgument(await call(byId, { id }).catch((error) => error), 'id')
    expect(seen).toEqual([])
  })

  test('any other path value arrives as exactly one segment', async () => {
    const { origin, seen } = await api()
    const run = await runnerOf(byId, { baseUrl: `${origin}/v1` })
    const piece = fc.constantFrom(...'/\\.?#@:%;a é\n', '..', '%2e', '%2F', '{id}', '$&')
    let arrived = 0
    const property = fc.asyncProperty(fc.string({ unit: piece }), async (id) => {
      const reply = await run({ id }).catch((error) => expectBadArgument(error, 'id'))
      if (!reply) return
      arrived++
      expect(seen.at(-1).url.split('/').map(decodeURIComponent)).toEqual([
        '',
        'v1',
        'users',
        id,
        'keys',
      ])
    })
    await fc.assert(property)
    expect(arrived).toBeGreaterThan(50)
  })

  test('a path cannot leave the base URL', async () => {
    const { call, sent, seen } = await api()
    await expect(call(get('/../admin'))).rejects.toThrow('outside its base URL')
    expect(seen).toEqual([])
    expect((await sent(get('/items?type=new#list'))).url).toBe('/v1/items?type=new')
  })

  test('a header value cannot start another header', async () => {
    const { call } = await api()
    const operation = get('/', { in: 'header', name: 'X-Note' })
    await expect(call(operation, { 'X-Note': 'a\r\nX-Admin: 1' })).rejects.toThrow('one line')
  })

  test('nothing that is configured can be replaced, nor the host or method', async () => {
    const { seen, origin } = await api()
    const names = ['x-tenant', 'Host', 'X-HTTP-Method-Override']
    // No document can give a tool the reserved headers, so this operation is written by hand.
    const operation = {
      method: 'GET',
      path: '/',
      arguments: [
        ...names.map((name) => ({ in: 'header', name })),
        { in: 'cookie', name: 'session' },
        { in: 'query', name: 'filter' },
      ],
    }
    const args = Object.fromEntries([...names, 'session'].map((name) => [name, 'theirs']))
    await callHttpOperation(
      operation,
      { ...args, filter: { KEY: 'theirs', size: 2 } },
      {
        baseUrl: `${origin}/v1/?key=ours`,
        headers: { 'X-Tenant': 'ours', Cookie: 'session=ours' },
      },
    )
    const [request] = seen
    expect(request.url).toBe('/v1/?key=ours&size=2')
    expect(request.headers).toMatchObject({ 'x-tenant': 'ours', cookie: 'session=ours' })
    expect(JSON.stringify(request.headers)).not.toContain('theirs')
  })

  test('a login in the base URL is sent as Basic authentication', async () => {
    const { sent, origin } = await api()
    const { headers } = await sent(get('/'), {}, { baseUrl: origin.replace('//', '//me:p%40ss@') })
    expect(headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`)
  })
})

describe('bodies', () => {
  const fields = { text: {}, tags: {}, meta: {} }
  const args = { text: 'a+b & é', tags: ['x', 'y'], meta: { n: 1 } }
  const entries = [
    ['text', 'a+b & é'],
    ['tags', 'x'],
    ['tags', 'y'],
    ['meta', '{"n":1}'],
  ]

  test('a form repeats a list and writes an object as JSON', async () => {
    const { sent } = await api()
    const { body } = await sent(post('application/x-www-form-urlencoded', fields), args)
    expect([...new URLSearchParams(String(body))]).toEqual(entries)
  })

  test('a multipart body carries fields and files', async () => {
    const { sent } = await api()
    const operation = post('multipart/form-data', {
      ...fields,
      files: { type: 'array', items: { type: 'string', format: 'binary' } },
    })
    const files = ['plain', 'data:image/png;base64,AP8=']
    const configured = { headers: { 'Content-Type': 'application/json' } }
    const { body, headers } = await sent(operation, { ...args, files }, configured)
    const form = await new Response(body, { headers }).formData()
    expect([...form].slice(0, 4)).toEqual(entries)
    const [text, image] = form.getAll('files')
    expect([await text.text(), image.type]).toEqual(['plain', 'image/png'])
    expect([...new Uint8Array(await image.arrayBuffer())]).toEqual([0, 255])
  })

  test.each([
    ['application/json', [1, 2], '[1,2]'],
    ['text/csv', 'a,b', 'a,b'],
    ['application/x-www-form-urlencoded', { a: 1 }, 'a=1'],
    ['application/json', undefined, ''],
  ])('a whole %s body of %j is sent as %j', async (type, body, expected) => {
    const { sent } = await api()
    const request = await sent(post(type), { body })
    expect(String(request.body)).toBe(expected)
  })
})

describe('replies', () => {
  test.each([
    ['application/problem+json', '{"a":1}', { a: 1 }],
    ['application/json', '{oops', '{oops'],
    ['application/json', '{"id":9007199254740993}', '{"id":9007199254740993}'],
    ['text/plain; charset=iso-8859-1', Buffer.from([0xe9]), 'é'],
    ['image/png', Buffer.from([0, 255]), 'data:image/png;base64,AP8='],
    ['application/json', '', undefined],
  ])('%s content %j is read without loss', async (contentType, content, body) => {
    const { call } = await answering(contentType, content)
    expect(await call(get('/'))).toEqual({ status: 200, ok: true, contentType, body })
  })

  test('a reply past the limit is refused, even a compressed one', async () => {
    const packed = gzipSync(Buffer.alloc(11 * 2 ** 20, 'a'))
    const { call } = await api((_, response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(packed),
    )
    await expect(call(get('/'))).rejects.toThrow('limit of 10 MB')
  })

  test.each([
    [303, 'GET', ''],
    [307, 'POST', '1'],
  ])('a %i redirect under the base URL is followed by a %s', async (status, method, body) => {
    const { sent } = await api(({ url }, response) =>
      url === '/v1/x' ? response.writeHead(status, { location: 'y' }).end() : response.end(),
    )
    const request = await sent(post('application/json'), { body: 1 })
    expect([request.url, request.method, String(request.body)]).toEqual(['/v1/y', method, body])
  })

  test('a redirect to another server or above the base URL is not followed', async () => {
    const other = await api()
    for (const location of [`${other.origin}/v1/x`, '/v10', '/v1/../admin']) {
      const { call, seen } = await api((_, response) => response.writeHead(302, { location }).end())
      await expect(call(get('/'))).rejects.toThrow('away from its base URL')
      expect(seen).toHaveLength(1)
    }
    expect(other.seen).toEqual([])
  })

  test('a redirect loop ends', async () => {
    const { call } = await api((_, response) => response.writeHead(302, { location: '/v1' }).end())
    await expect(call(get('/'))).rejects.toThrow('more than 5 times')
  })

  test('an aborted call throws the signal’s reason', async () => {
    const controller = new AbortController()
    const { call } = await api(() => controller.abort(new Error('enough')))
    await expect(call(get('/'), {}, { signal: controller.signal })).rejects.toThrow('enough')
  })
})

describe('secrets', () => {
  test('no error holds the base URL or a header', async () => {
    const { call, origin, stop } = await api()
    stop()
    for (const options of [
      { baseUrl: `${origin}/s3cret?key=s3cret` },
      { baseUrl: `\${URL}`, variables: () => 's3cret' },
      { headers: { Authorization: 's3cret\nx' } },
    ]) {
      const error = await call(get('/'), {}, options).catch((thrown) => thrown)
      expect(error.message).toContain(SOURCE_FAILED)
      expect(inspect(error)).not.toMatch(/s3cret|127\.0\.0\.1/)
    }
  })

  test('a failure that quotes the request has them blanked out', async () => {
    const { call, origin } = await api(({ url, headers }, response) =>
      response.writeHead(401).end(`Bad key ${headers.authorization.slice(7)} for ${url}`),
    )
    const headers = { Authorization: 'Bearer key-0123456789' }
    const reply = await call(get('/me'), {}, { baseUrl: `${origin}/hook-0123456789`, headers })
    expect(reply).toEqual({ status: 401, ok: false, body: 'Bad key [hidden] for [hidden]/me' })
  })
})
