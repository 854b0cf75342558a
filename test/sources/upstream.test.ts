import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { createToolbox } from '../../src/agent/index.js'
import { createUpstream } from '../../src/index.js'
import { folderWith, writeFiles } from '../support/files.js'
import {
  allEnded,
  everythingOverHttp,
  referenceServer,
  scriptedServer,
  serveOnLoopback,
} from '../support/mcp.js'
import { searchOver } from '../support/search.js'

const pets = () =>
  scriptedServer(`({ method, name }) => {
    const tools = [{ name: 'find', annotations: { readOnlyHint: true } }, { name: 'feed' }]
    if (method === 'tools/list') return { tools: tools.map((tool) => ({ ...tool, inputSchema: { type: 'object' } })) }
    return { content: [{ type: 'text', text: 'ran ' + name }] }
  }`)

const searchOf = (config) => searchOver(undefined, { config })

async function upstreamOf(config) {
  const upstream = await createUpstream({ config })
  onTestFinished(upstream.close)
  return upstream
}

/** Calls tools through a toolbox. A call that waits for approval gives `pending`. */
async function agentOf(options) {
  const toolbox = await createToolbox({ bypass: 0, ...options })
  return async (name, args, more) => {
    const { answers } = await toolbox.run([{ id: 'c', name, arguments: args }], more)
    return answers[0] ?? 'pending'
  }
}

const specOf = (server) => ({
  openapi: '3.0.3',
  servers: [{ url: server }],
  paths: {
    '/pets/{id}': {
      parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }],
      get: { operationId: 'get_pet' },
    },
  },
})

async function api(answer = (_, response) => response.end('a cat')) {
  const requests = []
  const { url } = await serveOnLoopback((request, response) => {
    requests.push(request)
    answer(request, response)
  })
  return { url, requests }
}

describe('createUpstream', () => {
  it('runs what a search found on a real server, as text for the model', async () => {
    const folder = folderWith()
    const sources = {
      all: referenceServer('everything'),
      fs: referenceServer('filesystem', folder),
    }
    const use = await agentOf({
      search: await searchOf({ sources }),
      upstream: await upstreamOf({ sources }),
    })
    const approved = { approve: () => true }

    expect((await use('search_tools', { query: 'add two numbers' })).text).toContain('all__get-sum')
    expect((await use('all__get-sum', { a: 2, b: 3 }, approved)).text).toContain('is 5')
    expect((await use('all__get-sum', { a: 'two' }, approved)).failure).toBe('invalid_arguments')
    expect((await use('all__get-tiny-image', {}, approved)).text).toContain('image/png data')
    expect(await use('fs__read_text_file', { path: join(folder, 'none') })).toMatchObject({
      failure: 'tool_error',
      text: expect.stringContaining('ENOENT'),
    })
  })

  it('starts a server once, on first use, and ends it on close', async () => {
    const server = pets()
    const config = { sources: { pets: server.address } }
    const search = await searchOf(config)
    const upstream = await upstreamOf(config)
    const use = await agentOf({ search, upstream })
    await use('search_tools', { query: 'find a pet' })
    expect(server.pids()).toHaveLength(1)

    const answers = await Promise.all([use('pets__find'), use('pets__find')])
    expect(answers.map(({ text }) => text)).toEqual(['ran find', 'ran find'])
    expect(await use('pets__feed')).toBe('pending')
    expect(server.pids()).toHaveLength(2)
    await upstream.close()
    await allEnded(server.pids())
  })

  it.each([
    ['pets__feed', { readOnly: true }, {}, 'pending'],
    ['pets__feed', { approval: false }, {}, 'pending'],
    ['pets__find', {}, { approval: true }, 'pending'],
    ['pets__find', {}, { readOnly: false }, 'pending'],
    ['pets__find', { approval: true }, {}, 'pending'],
    ['pets__feed', {}, { readOnly: true }, { text: 'ran feed' }],
    ['pets__feed', { approval: true }, { approval: false }, { text: 'ran feed' }],
    ['pets__find', {}, { scopes: 'vet' }, { failure: 'unavailable' }],
  ])('with %s indexed under %j and now under %j, gives %j', async (name, then, now, outcome) => {
    const sources = { pets: pets().address }
    const search = await searchOf({ sources, tools: { [name]: then } })
    const upstream = await upstreamOf({ sources, tools: { [name]: now } })
    const use = await agentOf({ search, upstream, caller: { scopes: [] } })
    expect([await use(name)]).toMatchObject([outcome])
  })

  it('offers a tool that the config has put under a scope only to a caller who holds it', async () => {
    const sources = { pets: pets().address }
    const search = await searchOf({ sources })
    const upstream = await upstreamOf({ sources, tools: { pets__find: { scopes: 'vet' } } })
    async function foundBy(caller) {
      const use = await agentOf({ search, upstream, caller })
      return (await use('search_tools', { query: 'find a pet' })).text
    }
    expect(await foundBy(undefined)).not.toContain('pets__find')
    expect(await foundBy({ scopes: ['vet'] })).toContain('pets__find')
  })

  it('lets middleware answer in the source’s place', async () => {
    const config = { sources: { pets: pets().address } }
    const [search, upstream] = [await searchOf(config), await upstreamOf(config)]
    const use = await agentOf({ search, upstream, middleware: [() => ({ cached: true })] })
    expect((await use('pets__find')).text).toBe('{"cached":true}')
  })

  it('stops running a source that a reload has removed', async () => {
    const server = pets()
    const folder = folderWith({ 'c.yaml': { sources: { pets: server.address } } })
    const config = join(folder, 'c.yaml')
    const upstream = await upstreamOf(config)
    const use = await agentOf({ search: await searchOf(config), upstream })
    writeFiles(folder, { 'c.yaml': 'sauces:' })
    await expect(upstream.reload()).rejects.toThrow('sauces')
    expect((await use('pets__find')).text).toBe('ran find')

    writeFiles(folder, { 'c.yaml': 'sources:' })
    await upstream.reload()
    expect((await use('pets__find')).failure).toBe('unavailable')
    await allEnded(server.pids())
  })

  it('sends each caller’s own headers', async () => {
    const [mcp, rest] = [await everythingOverHttp(), await api()]
    const headers = (caller) => ({ 'x-user': caller?.id ?? 'indexer' })
    const path = join(folderWith({ 'api.json': specOf(rest.url) }), 'api.json')
    const sources = { all: { url: `${mcp.url}/mcp`, headers }, api: { path, headers } }
    const [search, upstream] = [await searchOf({ sources }), await upstreamOf({ sources })]

    for (const id of ['a', 'b', 'a']) {
      const use = await agentOf({ search, upstream, caller: { id, scopes: [] } })
      expect((await use('all__echo', { message: id }, { approve: () => true })).text).toContain(id)
      expect(mcp.headers.at(-1)['x-user']).toBe(id)
      await use('api__get_pet', { id: '1' })
      expect(rest.requests.at(-1).headers['x-user']).toBe(id)
    }
  })

  it('takes an OpenAPI request from the config, whatever the search says', async () => {
    const [named, configured] = [await api(), await api()]
    const path = join(folderWith({ 'api.json': specOf(named.url) }), 'api.json')
    const other = { ...specOf(named.url), paths: { '/admin': { get: { operationId: 'get_pet' } } } }
    const stale = join(folderWith({ 'api.json': other }), 'api.json')
    const use = await agentOf({
      search: await searchOf({ sources: { api: { path: stale } } }),
      upstream: await upstreamOf({ sources: { api: { path, baseUrl: `${configured.url}/v2` } } }),
    })
    expect((await use('api__get_pet', { id: 'a/b' })).text).toBe('a cat')
    expect((await use('api__get_pet', { id: '..' })).failure).toBe('tool_error')
    expect(configured.requests.map(({ url }) => url)).toEqual(['/v2/pets/a%2Fb'])
    expect(named.requests).toEqual([])
  })

  it('follows a fetched document to its own origin, and to no other', async () => {
    const elsewhere = await api()
    const home = await api(({ url }, response) => {
      const server = { '/own.json': home.url, '/foreign.json': elsewhere.url }[url]
      response.end(server ? JSON.stringify(specOf(server)) : 'a cat')
    })
    const sources = {
      own: { url: `${home.url}/own.json` },
      foreign: { url: `${home.url}/foreign.json` },
    }
    const use = await agentOf({
      search: await searchOf({ sources }),
      upstream: await upstreamOf({ sources }),
    })
    expect((await use('own__get_pet', { id: '1' })).text).toBe('a cat')
    expect((await use('foreign__get_pet', { id: '1' })).text).toContain('needs a baseUrl')
    expect(elsewhere.requests).toEqual([])
  })

  it('does not guess the server of a folder of documents', async () => {
    const [cats, dogs] = [await api(), await api()]
    const other = { ...specOf(dogs.url), paths: { '/dogs': { get: { operationId: 'list_dogs' } } } }
    const path = folderWith({ 'cats.json': specOf(cats.url), 'dogs.json': other })
    const config = { sources: { pets: { path } } }
    const use = await agentOf({
      search: await searchOf(config),
      upstream: await upstreamOf(config),
    })
    expect((await use('pets__get_pet', { id: '1' })).failure).toBe('unavailable')
    expect(dogs.requests).toEqual([])
  })

  it('does not offer a tool that has no server behind it', async () => {
    const path = join(folderWith({ 'list.json': [{ name: 'feed_pet' }] }), 'list.json')
    const config = { sources: { list: { path } } }
    const use = await agentOf({
      search: await searchOf(config),
      upstream: await upstreamOf(config),
    })
    expect((await use('search_tools', { query: 'feed a pet' })).found.tools).toEqual([])
  })
})
