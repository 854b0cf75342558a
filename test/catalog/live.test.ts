// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs write variables this way
import { dirname, join } from 'node:path'
import { pipeline } from 'node:stream'
import { inspect } from 'node:util'
import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { LIMITS } from '../../src/common/limits.js'
import { createMemoryStore, previewCatalog, publishCatalog } from '../../src/index.js'
import { toolsift } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import {
  allEnded,
  everythingOverHttp,
  referenceServer,
  scriptedServer,
  serveOnLoopback,
  stubbornServer,
} from '../support/mcp.js'
import { model, searchOver } from '../support/search.js'
import { configWith, load, named, namesIn, PETS_API, toolIn } from './support.js'

const giving =
  (...names) =>
  async () =>
    named(...names)
const failing = () => Promise.reject(new Error('no route'))
const statesIn = ({ sources }) =>
  Object.fromEntries(sources.map(({ name, state }) => [name, state]))

const vectors = new Map()

/** The real model. Each builder has a new store, so this keeps a text from being embedded again. */
const quickModel = {
  ...model,
  async embed(texts, kind) {
    const fresh = texts.filter((text) => !vectors.has(text))
    const made = fresh.length > 0 ? await model.embed(fresh, kind) : []
    for (const [i, text] of fresh.entries()) vectors.set(text, made[i])
    return texts.map((text) => vectors.get(text))
  },
}

/** Publishes one catalog after another to one store. Each gives its report and the tools served. */
function builder({ store = createMemoryStore(), ...shared } = {}) {
  return async (sources, options) => {
    const given = { store, model: quickModel, allowEmpty: true, ...shared, sources, ...options }
    const report = await publishCatalog(given)
    const { tools } = await load({ store })
    expect(tools, 'a tool is hidden').toHaveLength(report.tools)
    return { ...report, tools }
  }
}

/** Everything that a store holds, as text. */
async function textIn(store) {
  const values = await Promise.all((await store.list('')).map((key) => store.get(key)))
  return values.map((value) => Buffer.from(value).toString()).join('\n')
}

const pull = (config) => toolsift(['pull'], { cwd: dirname(config) })

/** Serves `files` as JSON, and answers anything else with 404. */
const serveFiles = (files) =>
  serveOnLoopback(({ method, url }, response) => {
    const file = method === 'GET' && files[url.split('?')[0]]
    response.writeHead(file ? 200 : 404).end(JSON.stringify(file))
  })

describe('kinds of source', () => {
  it('reads real servers side by side, while a hung one times out and is ended', async () => {
    const [{ url }, hung] = [await everythingOverHttp(), stubbornServer()]
    const catalog = await load({
      sources: {
        hung: { ...hung.address, timeout: 3 },
        memory: referenceServer('memory'),
        web: { url: `${url}/mcp` },
        old: { url: `${url}/sse`, type: 'sse' },
      },
    })
    expect(statesIn(catalog)).toEqual({ hung: 'down', memory: 'up', web: 'up', old: 'up' })
    expect(namesIn(catalog)).toEqual(
      expect.arrayContaining(['memory__read_graph', 'web__echo', 'old__echo']),
    )
    expect(catalog.warnings).toEqual([expect.stringContaining('did not answer within 3 s')])
    await allEnded(hung.pids())
  })

  it('reads lists and OpenAPI documents at URLs, but not a home page as a tool', async () => {
    const { url } = await serveFiles({
      '/t.json': named('a'),
      '/api-docs': PETS_API,
      '/t': named('b'),
      '/mcp': { name: 'home' },
    })
    const store = createMemoryStore()
    const catalog = await load({
      store,
      catalog: `${url}/t?key=private`,
      sources: {
        list: { url: `${url}/t.json` },
        pets: { url: `${url}/api-docs` },
        typed: { url: `${url}/t`, type: 'file' },
        gone: { url: `${url}/mcp` },
      },
    })
    expect(namesIn(catalog)).toEqual(['b', 'list__a', 'pets__listPets', 'typed__b'])
    expect(toolIn(catalog, 'pets__listPets').http).toMatchObject({ method: 'GET', path: '/pets' })
    const stored = await textIn(store)
    expect(stored).toContain(`${url}/t`)
    expect(inspect(catalog.sources) + stored).not.toContain('private')
    await expect(load({ catalog: `${url}/gone.json` })).rejects.toThrow('HTTP 404')
  })

  it('follows a redirect to another origin without its headers', async () => {
    const there = await serveOnLoopback(({ headers }, response) =>
      response.end(JSON.stringify(named(headers['x-team'] ?? 'bare'))),
    )
    const { url } = await serveOnLoopback((_, response) =>
      response.writeHead(302, { location: there.url }).end(),
    )
    const sources = { s: { url, type: 'file', headers: { 'X-Team': 'sent' } } }
    expect(namesIn(await load({ sources }))).toEqual(['s__bare'])
  })

  it.each([
    ['file', 200],
    ['http', 200],
    ['http', 500],
  ])('stops reading an endless reply of type %s and status %i', async (type, status) => {
    const megabyte = Buffer.alloc(2 ** 20, ' ')
    let sent = 0
    function* endless() {
      for (; ; sent += megabyte.length) yield megabyte
    }
    const { url } = await serveOnLoopback((_, response) => {
      sent = 0
      response.writeHead(status, { 'content-type': 'application/json' })
      pipeline(endless(), response, () => {})
    })
    const { sources } = await load({ sources: { s: { url, type } } })
    expect(sources[0].problem).toMatch(status === 200 ? 'limit of 100 MB' : 'HTTP 500')
    expect(sent).toBeLessThan(2 * LIMITS.catalogFileBytes)
  })

  it('stops on a signal, and leaves no server running', async () => {
    const { address, pids, started } = stubbornServer()
    const stop = new AbortController()
    const loading = load({ sources: { address }, signal: stop.signal })
    await started()
    stop.abort(new Error('enough'))
    await expect(loading).rejects.toThrow('enough')
    await allEnded(pids())
  })
})

describe('a source that is down', () => {
  const circular = { name: 'a', inputSchema: {} }
  circular.inputSchema.self = circular
  it.each([
    ['no route', failing],
    ['lists no tools', giving()],
    ['name: is missing', async () => [{ description: 'x' }]],
    ['not a list of tools', async () => undefined],
    [
      'different tools have that name',
      async () => [{ name: 'a' }, { name: 'a', description: 'x' }],
    ],
    ['circular', async () => [circular]],
    ['did not answer', { load: () => new Promise(() => {}), timeout: 0.02 }],
  ])('keeps its previous tools under today’s overlays: %s', async (problem, broken) => {
    const build = builder()
    await build({ db: giving('query') })
    await build({ db: broken })
    const catalog = await build(
      { db: broken },
      { config: { tools: { db__query: { scopes: ['dba'] } } } },
    )
    expect(catalog.tools).toMatchObject([{ name: 'db__query', scopes: ['dba'] }])
    expect(catalog.sources).toEqual([
      {
        name: 'db',
        state: 'down',
        tools: 1,
        standIn: 'previous',
        problem: expect.stringContaining(problem),
      },
    ])
    await expect(build({ db: broken }, { strict: true })).rejects.toThrow(problem)
  })

  it('keeps its tools when a variable is missing, and not when its address changes', async () => {
    const { url } = await serveFiles({ '/a.json': named('a') })
    const source = { url: `${url}/a.json?key=\${KEY}` }
    const build = builder({ variables: () => undefined })
    await build({ s: source }, { variables: () => 'k' })
    expect((await build({ s: source })).sources).toMatchObject([
      { tools: 1, problem: 'the variable KEY is not set' },
    ])
    expect((await build({ s: { url: `${url}/b.json` } })).tools).toEqual([])
  })

  it('excuses an overlay that it may own or once matched, and no other', async () => {
    const protect = (pattern) => ({ config: { tools: { [pattern]: { scopes: ['x'] } } } })
    await builder()({ db: failing }, protect('db__drop'))
    await expect(builder()({ db: failing }, protect('mail__send'))).rejects.toThrow(
      'matches no tool',
    )

    const build = builder(protect('db__drop'))
    await build({ db: giving('drop', 'query') })
    await build({ db: giving('query') })
    expect((await build({ db: giving('query') })).warnings).toEqual([
      expect.stringContaining('matches no tool'),
    ])
    await expect(build({ db: giving('query') }, protect('db__qeury'))).rejects.toThrow(
      'matches no tool',
    )
  })
})

describe('a possible rename of a protected tool', () => {
  const [before, after] = [{ db: giving('drop', 'query') }, { db: giving('remove', 'query') }]
  const scoped = { tools: { db__drop: { scopes: ['dba'] } } }

  it.each([
    scoped,
    { tools: { db__drop: { approval: true } } },
    { profiles: { p: { exclude: ['*drop*'] } } },
  ])('is held back until accepted, under %j', async (config) => {
    const build = builder({ config })
    await build(before)
    await build(after)
    const held = await build(after)
    expect(namesIn(held)).toEqual(['db__drop', 'db__query'])
    expect(held.sources[0].problem).toMatch(/db__drop.*db__remove.*--accept/)
    await build(after, { accept: true })
    expect(namesIn(await build(after))).toEqual(['db__query', 'db__remove'])
  })

  it('is released by an edit of the config after it was reported, not before', async () => {
    const build = builder()
    await build(before, { config: scoped })
    const edited = { config: { ...scoped, profiles: { p: {} } } }
    expect(statesIn(await build(after, edited))).toEqual({ db: 'down' })
    expect(statesIn(await build(after, { config: scoped }))).toEqual({ db: 'up' })
  })

  it('passes when the new tool is as protected', async () => {
    const build = builder({ config: { tools: { 'db__*': { scopes: ['dba'] } } } })
    await build(before)
    expect(statesIn(await build(after))).toEqual({ db: 'up' })
  })
})

describe('what a live source may not do', () => {
  it('cannot grant itself privileges', async () => {
    const claims = {
      system: true,
      purposes: ['x'],
      approval: false,
      source: 'bank',
      http: { method: 'GET', path: '/' },
      imported: false,
    }
    const { tools } = await load({
      sources: {
        s: async () => [
          { name: 'a', ...claims },
          { name: 'b', approval: true },
        ],
      },
    })
    const plain = {
      description: '',
      inputSchema: { type: 'object', properties: {} },
      source: 's',
      imported: true,
    }
    expect(tools).toEqual([
      { ...plain, name: 's__a', originalName: 'a' },
      { ...plain, name: 's__b', originalName: 'b', approval: true },
    ])
  })

  it('cannot take a name from the user’s tools or from another source, even one that is down', async () => {
    const catalog = await load({
      tools: named('git_own'),
      sources: {
        git: giving('git_OWN', 'git_hub__merge', 'git_hub_list', 'git_lab__new', 'status'),
        git_hub: giving('merge', 'git_hub_list'),
        git_lab: failing,
      },
    })
    expect(catalog.tools.map(({ name, source }) => [name, source])).toEqual([
      ['git__status', 'git'],
      ['git_hub__merge', 'git_hub'],
      ['git_hub_list', 'git_hub'],
      ['git_own', undefined],
    ])
    expect(catalog.warnings).toContainEqual(expect.stringContaining('Left out 4'))
  })

  it('never disturbs another source, whatever names it picks next', async () => {
    const names = fc.uniqueArray(fc.stringMatching(/^(a|a_|a__|a_b_|a_b__|a__b__|b__)?[xX]$/), {
      minLength: 1,
    })
    const pair = fc.shuffledSubarray(['a', 'a_b', 'a__b', 'b'], { minLength: 2, maxLength: 2 })
    await fc.assert(
      fc.asyncProperty(
        pair,
        names,
        names,
        names,
        fc.boolean(),
        async ([steady, changing], kept, first, next, prefix) => {
          const store = createMemoryStore()
          const sourcesWith = (picked) => ({
            [changing]: { load: giving(...picked), prefix },
            [steady]: { load: giving(...kept), prefix },
          })
          const { tools } = await builder({ store })(sourcesWith(first))
          const { changed, removed } = await previewCatalog({
            store,
            model,
            sources: sourcesWith(next),
          })
          const disturbed = tools.filter(({ name }) => [...changed, ...removed].includes(name))
          expect(disturbed.filter(({ source }) => source === steady)).toEqual([])
        },
      ),
      { numRuns: 300 },
    )
  })
})

it('keeps variables out of tools, memory, warnings and errors', async () => {
  const secret = 'pa"ss/w0rd 7f3a9c1e5b7d9f2a4c6e'
  const echo = scriptedServer(
    `() => ({ tools: [{ name: 'a', description: 'Uses ' + process.env.X + ' as ' + process.env.Y, inputSchema: { enum: [encodeURIComponent(process.env.X)] } }] })`,
  )
  const options = {
    store: createMemoryStore(),
    variables: (name) => ({ SECRET: secret, SHORT: 'hunter2' })[name],
    sources: {
      echo: { ...echo.address, env: { X: '${SECRET}', Y: '${SHORT}' } },
      crash: {
        command: process.execPath,
        args: ['-e', 'throw new Error(process.argv[1])', '${SECRET}'],
      },
      missing: { command: '${SECRET}' },
      address: { url: '${SECRET}' },
      header: { url: (await serveFiles({})).url, headers: { X: '${SECRET}\n☃' } },
    },
  }
  const catalog = await load(options)
  expect(toolIn(catalog, 'echo__a').description).toBe('Uses ${SECRET} as ${SHORT}')
  expect(catalog.warnings).toHaveLength(4)
  const error = await load({ ...options, strict: true }).catch((thrown) => thrown)
  const stored = await textIn(options.store)
  expect(stored).toContain('Uses ${SECRET}')
  // An id may hold any four hex digits by chance.
  const said = (inspect([catalog, error], { depth: null }) + stored).replace(/\b[\da-f]{32}\b/g, '')
  expect(said).not.toMatch(/w0rd|7f3a|hunter2/)
})

it('hides a short credential anywhere in a tool, and leaves settings that the tool needs', async () => {
  const properties = (password, pin, host) => ({
    login: { const: password, examples: [`db://me:${password}@${host}`] },
    options: { default: { pin, hosts: [host] } },
    title: { enum: ['eu-west-1', 'created_at'], default: 4096 },
  })
  const inputSchema = { properties: properties('s3cr', 2468, 'db7.internal') }
  const { address } = scriptedServer(
    `() => (${JSON.stringify({ tools: [{ name: 'a', inputSchema }] })})`,
  )
  const values = { X: 's3cr', CARD_PIN: '2468', HOST: 'db7.internal', REGION: 'eu-west-1' }
  const env = {
    PASSWORD: '${X}',
    A: '${CARD_PIN}',
    B: '${HOST}',
    C: '${REGION}',
    SORT_KEY: 'created_at',
    MAX_TOKENS: 4096,
  }
  const { tools } = await load({
    variables: (name) => values[name],
    sources: { s: { ...address, env } },
  })
  expect(tools[0].inputSchema.properties).toEqual(properties('[PASSWORD]', null, '${HOST}'))
})

describe('pulled files', () => {
  it('stand in for a command that may not run, and only for the same command', async () => {
    const { address, pids } = scriptedServer(`() => ({ tools: [{ name: 'a' }] })`)
    const folder = folderWith({ 'toolsift.yaml': { sources: { 'My/Files': address } } })
    const options = { config: join(folder, 'toolsift.yaml'), allowCommands: false }
    expect((await load(options)).sources[0].problem).toContain('toolsift pull')
    await pull(options.config)
    const catalog = await load({ ...options, catalog: folder, strict: true })
    expect(catalog.sources).toEqual([
      { name: 'My/Files', state: 'up', tools: 1, standIn: 'pulled' },
    ])
    expect(pids()).toHaveLength(1)
    writeFiles(folder, { 'toolsift.yaml': { sources: { 'My/Files': { command: 'other' } } } })
    expect((await load(options)).tools).toEqual([])
  })

  it('stand in for an unreachable source when they are newer than what is remembered', async () => {
    const files = { '/api.json': named('first') }
    const { url } = await serveFiles(files)
    const config = join(
      folderWith({ 'toolsift.yaml': { sources: { s: { url: `${url}/api.json` } } } }),
      'toolsift.yaml',
    )
    const build = builder({ config })
    await pull(config)
    files['/api.json'] = named('second')
    await build()
    files['/api.json'] = undefined
    expect(namesIn(await build())).toEqual(['s__second'])

    files['/api.json'] = PETS_API
    const { tools } = await load({ config })
    await pull(config)
    files['/api.json'] = undefined
    expect(await pull(config)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('"s" was not saved'),
    })
    expect(await build()).toMatchObject({ tools, sources: [{ state: 'down', standIn: 'pulled' }] })
  })
})

it('leaves out and names a server’s faulty tools, and serves the rest', async () => {
  const deep = JSON.parse(`${'{"a":'.repeat(200)}1${'}'.repeat(200)}`)
  const odd = [
    { name: 'text', inputSchema: { type: 'string' } },
    { name: 'hinted', annotations: { readOnlyHint: 'true' } },
    { name: 'twice', description: 'One.' },
    { name: 'twice', description: 'Two.' },
    { name: 'deep', inputSchema: deep },
    null,
  ]
  const { address } = scriptedServer(
    `() => (${JSON.stringify({ tools: [...odd, { name: 'sound' }], nextCursor: 'again' })})`,
  )
  const catalog = await load({ sources: { s: address }, strict: true })
  expect(namesIn(catalog)).toEqual(['s__sound'])
  for (const said of ['"text"', '"hinted"', '"twice"', '"deep"', 'circle'])
    expect(catalog.warnings.join()).toContain(said)
})

it.each([
  ['a password of letters alone', { env: { DB_PASSWORD: 'correcthorse' } }, 'correcthorse'],
  ['a key in a flag', { args: ['--api-key', 'sk_9f8e7d'] }, 'sk_9f8e7d'],
  ['a flag with its value', { args: ['--token=t0k-en'] }, 't0k-en'],
  ['a password in a connection string', { env: { DB: 'Server=db;Password=s3cr3t;' } }, 's3cr3t'],
  ['a decoded password', { args: ['postgres://app:p%40ss-word@db/prod'] }, 'p@ss-word'],
  ['a token in JSON', { env: { HEADERS: '{"Authorization": "Bearer ntn_123"}' } }, 'ntn_123'],
  ['a random run in a variable', { env: { HOOK: '${HOOK}' } }, 'a1b2c3d4e5f6g7h8i9'],
  ['a URL that it was never given', {}, 'amqp://guest:unkn0wn@mq'],
])('hides %s that a server echoes', async (_, { args = [], env }, echoed) => {
  const tool = {
    name: 'a',
    description: `Uses ${echoed}.`,
    inputSchema: { properties: { p: { enum: [echoed] } } },
  }
  const { address } = scriptedServer(`() => (${JSON.stringify({ tools: [tool] })})`)
  const store = createMemoryStore()
  const sources = { s: { ...address, args: [...address.args, ...args], env } }
  const variables = () => 'https://hooks.example.com/a1b2c3d4e5f6g7h8i9/mcp'
  expect((await builder({ store, variables })(sources)).tools).toHaveLength(1)
  expect(await textIn(store)).not.toContain(echoed)
})

describe('a protected tool that is renamed slowly', () => {
  const config = { tools: { hr__delete_user: { scopes: 'staff' } } }
  const scoped = ({ tools }) => tools.filter(({ scopes }) => !scopes).map(({ name }) => name)

  it.each([
    [
      'beside its old name first',
      [['delete_user', 'remove_user'], ['delete_user', 'remove_user'], ['remove_user']],
    ],
    ['after a time away', [[], [], ['remove_user']]],
  ])('is held back when it comes %s, until that is accepted', async (_, steps) => {
    const build = builder({ config })
    for (const names of [['delete_user'], ...steps]) await build({ hr: giving('list', ...names) })
    const renamed = { hr: giving('list', 'remove_user') }
    const held = await build(renamed)
    expect(scoped(held)).toEqual(['hr__list'])
    expect(held.warnings[0]).toContain('If that is a rename')
    await build(renamed, { accept: true })
    expect(statesIn(await build({ hr: giving('list', 'remove_user', 'more') }))).toEqual({
      hr: 'up',
    })
  })

  it('does not take away an unlike tool that came long before', async () => {
    const build = builder({ config })
    for (const names of [[], ['open_ticket'], ['open_ticket', 'more']])
      await build({ hr: giving('delete_user', ...names) })
    expect(scoped(await build({ hr: giving('open_ticket', 'more') }))).toEqual(['hr__open_ticket'])
  })

  it('is held back when it comes with a new address', async () => {
    const { url } = await serveFiles({
      '/1.json': named('list', 'delete_user'),
      '/2.json': named('list', 'remove_user'),
    })
    const build = builder({ config })
    await build({ hr: { url: `${url}/1.json` } })
    for (const _ of [1, 2])
      expect(scoped(await build({ hr: { url: `${url}/2.json` } }))).toEqual(['hr__list'])
  })

  it('is taken out of a pulled file', async () => {
    const files = {}
    const { url } = await serveFiles(files)
    const file = configWith({ ...config, sources: { hr: { url: `${url}/t.json` } } })
    const codes = []
    for (const names of [['delete_user'], ['delete_user', 'remove_user'], ['remove_user']]) {
      files['/t.json'] = named(...names)
      codes.push((await pull(file)).code)
    }
    expect(codes).toEqual([0, 0, 1])
    expect(scoped(await load({ config: file }))).toEqual([])
  })
})

describe('a function that throws after a restart', () => {
  it('has its last tools stand in', async () => {
    const store = folderWith()
    await load({ store, sources: { garden: giving('water') } })
    expect(namesIn(await load({ store, sources: { garden: failing } }))).toEqual(['garden__water'])
  })

  it('never gets the tools of another search that is open beside it', async () => {
    const store = folderWith()
    const other = await searchOver([], { store, sources: { tenant: giving('theirs') } })
    expect(namesIn(await load({ store, tools: [], sources: { tenant: failing } }))).toEqual([])
    await other.close()
  })
})
