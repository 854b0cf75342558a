import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { describe, expect, it, onTestFinished } from 'vitest'
import { userCacheFolder } from '../../src/embedding/model.js'
import { createFileStore, createKey } from '../../src/index.js'
import { connect, gateway, overHttp, REVISIONS, textOf } from '../mcp/client.js'
import { BIN, eventually, toolsift } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import {
  allEnded,
  referenceServer,
  scriptedServer,
  serveOnLoopback,
  stubbornServer,
} from '../support/mcp.js'

const namesOf = ({ tools }) => tools.map(({ name }) => name)

function configWith(content, name = 'toolsift.yaml') {
  const folder = folderWith({ [name]: content })
  return { file: join(folder, name), edit: (next) => writeFiles(folder, { [name]: next }) }
}

/** Its tools answer with their name and arguments, except for `crash` and `hang`. */
const petServer = (options) =>
  scriptedServer(
    `({ method, name, arguments: args }) => {
      const tool = (name, annotations) => ({ name, description: name + ' a pet', inputSchema: { type: 'object' }, annotations })
      if (method === 'tools/list') {
        return { tools: [tool('find', { readOnlyHint: true }), tool('feed'), tool('release', { destructiveHint: true }), tool('crash'), tool('hang')] }
      }
      if (name === 'crash') process.exit(3)
      if (name !== 'hang') return { content: [{ type: 'text', text: name + JSON.stringify(args) }] }
    }`,
    options,
  )

function started(args, options) {
  const child = spawn(process.execPath, [BIN, 'mcp', ...args], options)
  onTestFinished(() => child.kill())
  let stdout = ''
  child.stdout.on('data', (text) => {
    stdout += text
  })
  return { child, stdout: () => stdout }
}

describe.each(Object.keys(REVISIONS))('toolsift mcp for a %s client', (revision) => {
  it('finds and calls tools on three real servers, and passes their results on whole', async () => {
    const folder = folderWith({ 'note.txt': 'Buy milk.' })
    const memoryFile = join(folder, 'memory.jsonl')
    const mcpServers = {
      everything: referenceServer('everything'),
      files: referenceServer('filesystem', folder),
      memory: { ...referenceServer('memory'), env: { MEMORY_FILE_PATH: memoryFile } },
    }
    const host = await gateway(configWith({ mcpServers }, 'mcp.json').file, { revision })
    const listed = await host.client.listTools()
    expect(namesOf(listed)).toEqual(['search_tools', 'load_tools', 'call_read_tool', 'call_tool'])
    expect(listed.tools[3].annotations.destructiveHint).toBe(true)
    expect(host.client.getInstructions()).toContain('everything, files, memory')
    await host.indexed('everything__get-sum', 'files__read_text_file', 'memory__read_graph')

    const found = await host.search(['add two numbers', 'read a text file', 'create entities'])
    const callWith = Object.fromEntries(found.tools.map((it) => [it.name, it.callWith]))
    expect(callWith).toHaveProperty('everything__get-sum')
    expect(callWith).toMatchObject({
      files__read_text_file: 'call_read_tool',
      memory__create_entities: 'call_tool',
    })
    const entities = [{ name: 'Biscuit', entityType: 'cat', observations: [] }]
    await host.call('memory__create_entities', { entities })
    expect(readFileSync(memoryFile, 'utf8')).toContain('Biscuit')

    const calls = [
      [
        'everything',
        'get-sum',
        { a: 2, b: 3 },
        { content: [{ text: expect.stringContaining('5') }] },
      ],
      ['everything', 'get-tiny-image', {}, { content: [{}, { type: 'image' }, {}] }],
      [
        'files',
        'read_text_file',
        { path: join(folder, 'note.txt') },
        { structuredContent: { content: 'Buy milk.' } },
      ],
      ['files', 'read_text_file', { path: join(folder, 'none.txt') }, { isError: true }],
    ]
    for (const [source, name, args, shape] of calls) {
      const direct = await connect(
        new StdioClientTransport({ ...mcpServers[source], stderr: 'ignore' }),
      )
      const { _meta, ...result } = await host.call(`${source}__${name}`, args)
      expect(result).toMatchObject(shape)
      expect(result).toEqual(await direct.use(name, args))
    }
    expect((await host.client.listTools()).tools).toEqual(listed.tools)
  })

  it('confirms each destructive call by elicitation', async () => {
    const questions = []
    const answers = [
      { action: 'accept', content: { approve: true } },
      { action: 'accept', content: { approve: false } },
      { action: 'decline' },
    ]
    const elicit = ({ message }) => answers[questions.push(message) - 1]
    const { file } = configWith({ sources: { pets: petServer().address } })
    const host = await gateway(file, { revision, elicit })
    await host.indexed('pets__release')

    expect(textOf(await host.call('pets__feed'))).toBe('feed{}')
    expect(textOf(await host.call('pets__release', { id: 7 }))).toBe('release{"id":7}')
    expect(questions).toEqual([expect.stringMatching(/pets__release.*"id": 7/s)])
    for (const _ of answers.slice(1)) {
      expect(textOf(await host.call('pets__release', { id: 7 }))).toContain('did not approve')
    }
    expect(questions).toHaveLength(3)
  })
})

describe('toolsift mcp', () => {
  it('refuses what it cannot confirm, with an overlay line that works', async () => {
    const start = `sources: ${JSON.stringify({ pets: petServer().address })}\ntools:\n`
    const { file, edit } = configWith(start)
    const host = await gateway(file)
    await host.indexed('pets__release')
    expect(textOf(await host.callRead('pets__find'))).toBe('find{}')
    expect(textOf(await host.callRead('pets__feed'))).toContain('Run it with call_tool')
    expect(textOf(await host.use('call_tool', { name: 'pets__feed', id: 1 }))).toContain('inside')

    const refusal = await host.call('pets__release')
    expect(refusal.isError).toBe(true)
    edit(start + textOf(refusal).split('\n').at(-1))
    await host.logged('Reloaded')
    expect(textOf(await host.call('pets__release'))).toBe('release{}')
  })

  it('keeps the other servers working while one crashes, hangs or never starts', async () => {
    const sources = {
      everything: referenceServer('everything'),
      pets: petServer().address,
      silent: { ...stubbornServer().address, timeout: 900 },
      absent: { command: 'no-such-toolsift-server' },
    }
    const host = await gateway(configWith({ sources }).file)
    await host.indexed('everything__echo', 'pets__hang')
    const echo = async () => textOf(await host.call('everything__echo', { message: 'hi' }))

    const hanging = host.call('pets__hang')
    expect(await echo()).toContain('hi')
    expect(textOf(await host.call('pets__crash'))).toContain('"pets" failed: it exited with 3')
    expect((await hanging).isError).toBe(true)
    expect(await echo()).toContain('hi')
    expect(textOf(await host.call('pets__feed'))).toBe('feed{}')
    expect((await host.search('book a flight')).note).toContain('still indexing: 3 of 4 servers')
    await host.logged('"no-such-toolsift-server" was not found')
  })

  it('gives up on a call after --timeout', async () => {
    const { file } = configWith({ sources: { pets: petServer().address } })
    const host = await gateway(file, { flags: ['--timeout', '0.5'] })
    await host.indexed('pets__hang')
    expect(textOf(await host.call('pets__hang'))).toContain('did not answer within 0.5 s')
  })

  it('starts from the last listing, under today’s config', async () => {
    const mute = join(folderWith(), 'mute')
    const setUp = `if (require('node:fs').existsSync(${JSON.stringify(mute)})) return process.stdin.resume()`
    const sources = { pets: { ...petServer({ setUp }).address, timeout: 900 } }
    const { file, edit } = configWith({ sources })
    const store = folderWith()
    const first = await gateway(file, { store })
    await first.indexed('pets__feed')
    await first.client.close()

    writeFiles(join(mute, '..'), { mute: '' })
    edit({ sources, tools: { pets__feed: { scopes: ['keeper'] } } })
    const second = await gateway(file, { store })
    await second.indexed('pets__find')
    expect((await second.load('pets__feed')).missing).toEqual(['pets__feed'])
    expect(textOf(await second.call('pets__feed'))).toContain('No tool named')
    await (await gateway(file, { store, flags: ['--scopes', 'keeper'] })).indexed('pets__feed')
  })

  it('takes an overlay for a tool that its last listing lacked, at a start and in an edit', async () => {
    const folder = folderWith({ names: 'feed' })
    const { address } = scriptedServer(
      `() => ({ tools: require('node:fs').readFileSync(${JSON.stringify(join(folder, 'names'))}, 'utf8').split(' ').map((name) => ({ name, inputSchema: { type: 'object' } })) })`,
    )
    const guarding = (...names) => ({
      sources: { pets: address },
      tools: Object.fromEntries(names.map((name) => [`pets__${name}`, { scopes: 'vet' }])),
    })
    const [{ file, edit }, store] = [configWith(guarding()), folderWith()]
    const first = await gateway(file, { store })
    await first.indexed('pets__feed')
    await first.client.close()

    writeFiles(folder, { names: 'feed sell brush' })
    edit(guarding('sell'))
    const second = await gateway(file, { store })
    await second.indexed('pets__brush')
    writeFiles(folder, { names: 'feed sell brush release walk' })
    edit(guarding('sell', 'release'))
    await second.indexed('pets__walk')
    expect((await second.load('pets__sell', 'pets__release')).tools).toEqual([])
  })

  it('answers its host while its store is silent', async () => {
    const { url } = await serveOnLoopback(() => {})
    const env = { ...process.env, UPSTASH_REDIS_REST_URL: url, UPSTASH_REDIS_REST_TOKEN: 'token' }
    const { child, stdout } = started(
      [
        '--config',
        configWith({ sources: { pets: petServer().address } }).file,
        '--store',
        'upstash',
      ],
      { env },
    )
    const params = {
      protocolVersion: '2025-06-18',
      capabilities: {},
      clientInfo: { name: 'test', version: '1' },
    }
    child.stdin.write(
      `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`,
    )
    await eventually(() => expect(stdout()).toContain('The tools cover: pets'))
  })

  it('follows edits, and keeps the last good config through a faulty one', async () => {
    const [cats, dogs] = [petServer(), petServer()]
    const profiles = { calm: { exclude: ['*crash'] } }
    const { file, edit } = configWith({ sources: { cats: cats.address }, profiles })
    const host = await gateway(file, { flags: ['--profile', 'calm'] })
    await host.indexed('cats__feed')
    expect(textOf(await host.call('cats__crash'))).toContain('No tool named')

    edit({ sources: { cats: cats.address }, profiles, tools: { cats__fed: { scopes: 'a' } } })
    await host.logged('matches no tool')
    expect(textOf(await host.call('cats__feed'))).toBe('feed{}')

    edit({ sources: { dogs: dogs.address }, profiles })
    await host.logged('Reloaded')
    expect(textOf(await host.call('cats__feed'))).toMatch(/No tool named|still indexing/)
    await host.indexed('dogs__feed')
    await allEnded(cats.pids())
  })

  it('calls an OpenAPI source, and passes on its images, files and failures', async () => {
    const types = { '/photo': 'image/png', '/papers': 'application/pdf' }
    const { url } = await serveOnLoopback((request, response) =>
      request.url in types
        ? response
            .writeHead(200, { 'content-type': types[request.url] })
            .end(Buffer.from([137, 0, 1]))
        : response.writeHead(404).end('no such pet'),
    )
    const paths = {
      '/photo': { get: { operationId: 'photo' } },
      '/papers': { get: { operationId: 'papers' } },
      '/pet': { get: { operationId: 'find' }, delete: { operationId: 'remove' } },
    }
    const folder = folderWith({
      'api.json': { openapi: '3.1.0', paths },
      'list.json': [{ name: 'serverless' }],
      'toolsift.yaml': {
        sources: { api: { path: 'api.json', baseUrl: url }, list: { path: 'list.json' } },
      },
    })
    const host = await gateway(join(folder, 'toolsift.yaml'))
    await host.indexed('api__photo')
    expect((await host.callRead('api__photo')).content).toEqual([
      { type: 'image', mimeType: 'image/png', data: 'iQAB' },
    ])
    expect((await host.callRead('api__papers')).content).toMatchObject([
      { type: 'resource', resource: { mimeType: 'application/pdf', blob: 'iQAB' } },
    ])
    expect(await host.callRead('api__find')).toMatchObject({
      isError: true,
      content: [{ text: '{"status":404,"body":"no such pet"}' }],
    })
    expect(textOf(await host.call('api__remove'))).toContain('approval: false')
    expect((await host.load('list__serverless')).tools).toEqual([])
  })

  it('never starts itself, even through a wrapper', async () => {
    const wrapper = `require('node:fs').appendFileSync('starts', '.')
      const args = [${JSON.stringify(BIN)}, 'mcp', '--config', 'mcp.json', '--store', 'inner']
      process.exit(require('node:child_process').spawnSync(process.execPath, args, { stdio: 'inherit' }).status)`
    const mcpServers = {
      wrapped: { command: process.execPath, args: ['wrapper.cjs'] },
      pets: petServer().address,
    }
    const folder = folderWith({ 'wrapper.cjs': wrapper, 'mcp.json': { mcpServers } })
    const host = await gateway(join(folder, 'mcp.json'))
    await host.logged('which a gateway never starts')
    await host.indexed('pets__feed')
    expect(readFileSync(join(folder, 'starts'), 'utf8')).toBe('.')
  })

  it('does not index a gateway whose wrapper dropped its environment', async () => {
    const wrapper = `const { TOOLSIFT_INSIDE_GATEWAY, ...env } = process.env
      const args = [${JSON.stringify(BIN)}, 'mcp', '--config', 'inner.yaml', '--store', 'inner']
      require('node:child_process').spawnSync(process.execPath, args, { stdio: 'inherit', env })`
    const mcpServers = { wrapped: { command: process.execPath, args: ['wrapper.cjs'] } }
    const files = { 'wrapper.cjs': wrapper, 'inner.yaml': 'sources:', 'mcp.json': { mcpServers } }
    const host = await gateway(join(folderWith(files), 'mcp.json'))
    await host.logged('cannot be a source')
    expect((await host.load('wrapped__call_tool')).tools).toEqual([])
  })

  it('writes only protocol to stdout and only to its cache, and ends with its servers', async () => {
    const stubborn = stubbornServer()
    const { file } = configWith({ sources: { stubborn: { ...stubborn.address, timeout: 900 } } })
    const [cwd, cache] = [folderWith(), folderWith()]
    const TOOLSIFT_MODEL_DIR = process.env.TOOLSIFT_MODEL_DIR || join(userCacheFolder(), 'models')
    const env = { ...process.env, XDG_CACHE_HOME: cache, TOOLSIFT_MODEL_DIR }
    const { child, stdout } = started(['--config', file], { cwd, env })
    const clientInfo = { name: 'test', version: '1' }
    const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo }
    child.stdin.write(
      `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`,
    )
    await stubborn.started()
    await eventually(() => expect(stdout()).toContain('\n'))

    child.stdin.end()
    expect(await once(child, 'close')).toEqual([0, null])
    await allEnded(stubborn.pids())
    expect(JSON.parse(stdout()).result.serverInfo.name).toBe('toolsift')
    expect(readdirSync(cwd)).toEqual([])
    expect(existsSync(join(cache, 'toolsift/gateway'))).toBe(true)
  })

  it.each([
    [[], 2, '--config'],
    [['--config', 'none.json'], 1, 'none.json'],
    [['--config', 'c.yaml', '--profile', 'nope'], 1, 'no profile named "nope"'],
    [['--config', 'c.yaml', '--port', '0', '--keys'], 1, 'toolsift keys create --store s'],
    [['--config', 'c.yaml', '--port', '0', '--keys', '--scopes', 'a'], 2, 'its own scopes'],
  ])('refuses to start with %j', async (args, code, message) => {
    const cwd = folderWith({ 'c.yaml': 'sources:' })
    const result = await toolsift(['mcp', '--store', 's', ...args], { cwd })
    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) })
  })
})

describe('toolsift mcp --port', () => {
  async function served(store, ...flags) {
    const tools = { pets__feed: { scopes: 'keeper' } }
    const { file } = configWith({ sources: { pets: petServer().address }, tools })
    const { stdout } = started(['--config', file, '--port', '0', '--store', store, ...flags])
    await eventually(() => expect(stdout()).toContain('/mcp'))
    return stdout().match(/http\S+/)[0]
  }

  it('serves programs on this machine, and no web page', async () => {
    const url = await served(folderWith())
    const elicit = () => ({ action: 'accept', content: { approve: true } })
    const current = await overHttp(url, { revision: 2026, elicit })
    await current.indexed('pets__release')
    expect(textOf(await current.call('pets__release'))).toBe('release{}')
    expect(textOf(await current.call('pets__feed'))).toContain('No tool named')
    const older = await overHttp(url, { elicit })
    expect(textOf(await older.call('pets__release'))).toContain('cannot ask')
    const headers = { origin: 'https://page.example' }
    expect((await fetch(url, { method: 'POST', headers, body: '{}' })).status).toBe(403)
  })

  it('flags a search over HTTP while it is still indexing', async () => {
    const { file } = configWith({
      sources: { silent: { ...scriptedServer('() => {}').address, timeout: 900 } },
    })
    const { stdout } = started(['--config', file, '--port', '0', '--store', folderWith()])
    await eventually(() => expect(stdout()).toContain('/mcp'))
    const url = new URL('/v1/search', stdout().match(/http\S+/)[0])
    await eventually(async () => {
      const response = await fetch(url, { method: 'POST', body: '{"query":"feed a pet"}' })
      expect((await response.json()).degraded).toEqual(['catalog_incomplete'])
    })
  })

  it('takes the token table, and flags a search while the last edit is faulty', async () => {
    const { file, edit } = configWith({ sources: { pets: petServer().address } })
    const { stdout } = started([
      '--config',
      file,
      '--port',
      '0',
      '--store',
      folderWith(),
      '--encoder',
      'table',
    ])
    await eventually(() => expect(stdout()).toContain('/mcp'))
    const url = new URL('/v1/search', stdout().match(/http\S+/)[0])
    const search = async () =>
      (await fetch(url, { method: 'POST', body: '{"query":"feed a pet"}' })).json()
    await eventually(async () => expect(namesOf(await search())[0]).toBe('pets__feed'))
    edit('sauces:')
    await eventually(async () => expect((await search()).degraded).toEqual(['catalog_invalid']))
    expect(namesOf(await search())[0]).toBe('pets__feed')
  })

  it('gives each key its own scopes', async () => {
    const store = folderWith()
    const { key } = await createKey(createFileStore(store), { name: 'k', scopes: ['keeper'] })
    const url = await served(store, '--keys')
    expect((await fetch(url, { method: 'POST', body: '{}' })).status).toBe(401)
    const keeper = await overHttp(url, { key })
    await keeper.indexed('pets__feed')
    expect(textOf(await keeper.call('pets__feed'))).toBe('feed{}')
  })
})
