// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs write variables this way
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import Ajv from 'ajv'
import { describe, expect, it } from 'vitest'
import { readConfig } from '../../src/catalog/config/read.js'
import { configJsonSchema } from '../../src/catalog/config/schema.js'
import { filesOfCatalog, watchedPaths } from '../../src/catalog/inputs.js'
import {
  createApi,
  createMemoryStore,
  createUpstream,
  previewCatalog,
  publishCatalog,
} from '../../src/index.js'
import { resolveSource } from '../../src/sources/resolve.js'
import { clientOf } from '../support/api.js'
import { folderWith } from '../support/files.js'
import { serveOnLoopback } from '../support/mcp.js'
import { model } from '../support/search.js'
import {
  approvalsIn,
  configWith,
  load,
  loadConfig,
  named,
  namesIn,
  PETS_API,
  placesOf,
  SCOPES,
  toolIn,
} from './support.js'

const FILES = { 'ops/tools.json': named('restart_vm', 'list_vms') }
const CLOUD = 'sources:\n  cloud: { path: ./ops/tools.json, scopes: staff }\n'

async function profilesOf(options) {
  const api = createApi({
    ...options,
    model,
    store: createMemoryStore(),
    keyless: { scopes: SCOPES },
  })
  return (await clientOf(api)('GET /v1/profiles')).body.profiles
}

describe('toolsift.yaml', () => {
  it('gives a command its unquoted numbers as they are written', async () => {
    const text = `sources:
  s: { command: x, timeout: 2.0, args: [80, 1.10, 0x1F], env: { PIN: 007, ID: 1234567890123456789 } }`
    const config = join(folderWith({ 'toolsift.yaml': text }), 'toolsift.yaml')
    expect((await readConfig({ config })).sources).toMatchObject([
      { timeout: 2, args: ['80', '1.10', '0x1F'], env: { PIN: '007', ID: '1234567890123456789' } },
    ])
  })

  it('refuses a repeated key in JSON, which would drop an overlay', async () => {
    const text = '{"tools": {\n"*": {"scopes": ["ops"]},\n"*": {"aliases": ["x"]}}}'
    const config = join(folderWith({ 'toolsift.json': text }), 'toolsift.json')
    await expect(load({ config })).rejects.toThrow('toolsift.json:3:1: the key "*" is repeated')
  })

  it('applies overlays in file order, adding up their lists, and carries profiles', async () => {
    const config = configWith(
      `${CLOUD}tools:
  "cloud__restart_*": { aliases: [bounce], approval: true, scopes: [ops], category: One }
  "*RESTART*": { aliases: reboot, scopes: [oncall, ops], category: Two }
  cloud__list_vms: { readOnly: true, description: List machines. }
profiles:
  support: { include: ["cloud__*"], exclude: ["*restart*"] }`,
      FILES,
    )
    const catalog = await load({ config })
    expect(catalog.tools).toMatchObject([
      { name: 'cloud__list_vms', scopes: ['staff'], description: 'List machines.' },
      {
        aliases: ['bounce', 'reboot'],
        scopes: ['staff', 'ops', 'oncall'],
        category: 'Two',
        approval: true,
      },
    ])
    expect(approvalsIn(catalog)).toEqual([false, true])
    expect(await profilesOf({ config })).toMatchObject([
      { name: 'support', profile: { exclude: ['*restart*'] } },
    ])
    expect(catalog).toMatchObject({ warnings: [], sources: [] })
  })

  it('keeps the place of a tool that an overlay changed', async () => {
    const config = configWith(`${CLOUD}tools: { cloud__list_vms: { readOnly: true } }`, FILES)
    expect((await placesOf(['--config', config])).cloud__list_vms).toMatch(/tools.json:5:3$/)
  })

  it('cannot be left out of the next build', async () => {
    const store = createMemoryStore()
    await publishCatalog({ config: configWith(CLOUD, FILES), store, model })
    await expect(previewCatalog({ tools: named('a'), store, model })).rejects.toThrow(
      'built with a config',
    )
  })

  it('leaves the source out of names with prefix: false', async () => {
    const catalog = await loadConfig('sources: { cloud: { path: ops, prefix: false } }', FILES)
    expect(catalog.tools).toMatchObject([
      { name: 'list_vms', source: 'cloud' },
      { name: 'restart_vm' },
    ])
  })

  it('gives no unscoped twins when the catalog folder holds the config and its files', async () => {
    const catalog = folderWith({ ...FILES, 'toolsift.yaml': CLOUD, 'mail.json': named('send') })
    const loaded = await load({ catalog, config: join(catalog, 'toolsift.yaml') })
    expect(namesIn(loaded)).toEqual(['cloud__list_vms', 'cloud__restart_vm', 'mail__send'])
  })

  it('takes __proto__ as the name of a source, an overlay and a profile', async () => {
    const config = configWith(
      'sources: { __proto__: { path: ops } }\ntools: { __proto__: { scopes: [x] } }\nprofiles: { __proto__: {} }',
      FILES,
    )
    const options = { config, tools: named('__proto__') }
    const catalog = await load(options)
    expect(catalog.tools.filter(({ source }) => source === '__proto__')).toHaveLength(2)
    expect(catalog.tools.find(({ source }) => !source).scopes).toEqual(['x'])
    expect((await profilesOf(options)).map(({ name }) => name)).toEqual(['__proto__'])
  })

  it('takes the same content as an object', async () => {
    const catalog = await load({
      tools: named('a'),
      config: { tools: { a: { tags: 'x' } } },
    })
    expect(toolIn(catalog, 'a').tags).toEqual(['x'])
  })

  it('only warns of a harmless overlay that matches nothing', async () => {
    const { warnings } = await loadConfig(`${CLOUD}tools: { gone: { aliases: [x] } }`, FILES)
    expect(warnings).toEqual([expect.stringContaining('"gone" matches no tool')])
  })

  it.each([
    [
      `${CLOUD}tool:\n  a: {}`,
      /toolsift.yaml:\d+:\d+: tool: unknown key. The keys here are sources, tools, profiles/,
    ],
    [`${CLOUD}tools:\n  "*": { scope: [x] }`, /:4:\d+: tools\["\*"\].scope: unknown key/],
    [`${CLOUD}tools:\n  "*":\n    scopes:`, /:5:5: .*scopes: must be a string or a list/],
    [`${CLOUD}tools:\n  "*": { approval: yes }`, /:4:\d+: .*approval: must be true or false/],
    [
      `${CLOUD}tools:\n  cloud__restrat_vm: { scopes: [x] }`,
      /:4:\d+: the overlay "cloud__restrat_vm" matches no tool/,
    ],
    [`${CLOUD}tools:\n  gone: { approval: true }`, /its "approval" would have no effect/],
    [`${CLOUD}profiles:\n  p: { excludes: [x] }`, /:4:\d+: profiles.p.excludes: unknown key/],
    [`${CLOUD}  cloud: { path: x }`, /:3:\d+: not valid YAML: duplicated/],
    [`${CLOUD}---\ntools: {}`, /:4:1: a config is one document/],
    ['sources:\n  a: { scopes: [x] }', /:2:\d+: sources.a: needs exactly one of/],
    ['sources:\n  a: { path: x, args: [y] }', /args: goes only with command/],
    ['sources:\n  a: { url: example.com }', /url: must start with http/],
    ['sources:\n  a: { path: gone.json }', /gone.json does not exist/],
    ['sources: [a]', /sources: must be a mapping by name/],
    ['mcpServers: {}', /mcpServers: unknown key/],
    ['- a', /a config must be a mapping/],
  ])('refuses %j', async (text, message) => {
    await expect(loadConfig(text, FILES)).rejects.toMatchObject({
      code: 'invalid_catalog',
      message: expect.stringMatching(message),
    })
  })

  it('has a published JSON Schema that is up to date, and that checks a config', () => {
    const published = JSON.parse(
      readFileSync(join(import.meta.dirname, '../../toolsift.schema.json'), 'utf8'),
    )
    expect(published, 'Run "npm run schema".').toEqual(configJsonSchema())
    const accepts = new Ajv({ strict: false }).compile(published)
    expect(
      accepts({
        sources: { a: { command: 'x', args: [1] } },
        tools: { '*': { scopes: 'x' } },
        profiles: null,
      }),
    ).toBe(true)
    expect(accepts({ sources: { a: { command: 'x', url: 'y' } } })).toBe(false)
    expect(accepts({ tools: { '*': { scope: 'x' } } })).toBe(false)
  })

  it('lists the files to deploy, and the paths to watch even while one is broken', async () => {
    const files = {
      'toolsift.yaml':
        'sources: { pets: { path: api/pets.json }, live: { command: x }, new: { command: y } }',
      'api/pets.json': { ...PETS_API, paths: { '/pets': { $ref: 'list.json' } } },
      'api/list.json': PETS_API.paths['/pets'],
      'toolsift.pulled/live.json': {},
      'more/a.json': named('a'),
    }
    const folder = folderWith({ ...files, 'more/README.md': '', 'broken/b.json': '[' })
    const inFolder = (...names) => names.map((name) => join(folder, name)).sort()
    const options = { config: join(folder, 'toolsift.yaml'), catalog: join(folder, 'more') }
    expect(await filesOfCatalog(options)).toEqual(inFolder(...Object.keys(files)))
    expect(await watchedPaths(options)).toEqual(
      inFolder('more', 'toolsift.examples.yaml', ...Object.keys(files)),
    )
    expect(await watchedPaths({ ...options, catalog: join(folder, 'broken') })).toEqual(
      inFolder(
        'broken',
        'broken/b.json',
        'api/pets.json',
        'toolsift.examples.yaml',
        'toolsift.yaml',
      ),
    )
  })
})

describe('an editor’s file', () => {
  const read = async (name, content) => {
    const folder = folderWith({ [name]: content })
    return { folder, ...(await readConfig({ config: join(folder, name) })) }
  }

  it('ignores foreign keys, and skips disabled servers and toolsift’s own gateway', async () => {
    const { sources, warnings } = await read('claude_desktop_config.json', {
      globalShortcut: 'x',
      mcpServers: {
        files: {
          command: 'npx',
          args: ['-y', 'files'],
          env: { PORT: 80, X: null },
          autoApprove: [],
          timeout: 60_000,
        },
        old: { type: 'sse', url: 'https://example.com/sse' },
        off: { command: 'x', disabled: true },
        socket: { type: 'ws', url: 'wss://example.com' },
        a: { command: 'npx', args: ['-y', 'toolsift@latest', 'mcp', '--config', 'x'] },
        b: { command: 'node', args: ['/opt/dist/bin/toolsift.js', 'mcp'] },
        c: { command: 'sh', args: ['-c', 'toolsift mcp'] },
      },
    })
    expect(sources).toMatchObject([
      { name: 'files', env: { PORT: '80' } },
      { name: 'old', type: 'sse' },
    ])
    expect(warnings).toEqual([expect.stringContaining('type "ws" is not supported')])
  })

  it('reads VS Code’s comments and variables, relative to the project', async () => {
    const { folder, sources } = await read(
      '.vscode/mcp.json',
      `{ // servers
      "inputs": [], "servers": { "db": { "type": "stdio", "command": "node", "cwd": "srv",
        "args": ["\${workspaceFolder}/s.js", "\${env:A}", "\${input:api-key}", "\${B:-fallback}", "$\${A}"], } } }`,
    )
    const variables = async (name) => ({ A: 'a$&', API_KEY: 'k' })[name]
    expect(await resolveSource(sources[0], { variables })).toMatchObject({
      cwd: join(folder, 'srv'),
      args: [`${folder}/s.js`, 'a$&', 'k', 'fallback', '${A}'],
    })
  })

  it('is not what a file with overlays is taken for', async () => {
    const folder = folderWith({ 'mcp.json': { mcpServers: {}, tools: { '*': { scopes: ['x'] } } } })
    await expect(load({ config: join(folder, 'mcp.json') })).rejects.toThrow(
      'mcpServers: unknown key',
    )
  })
})

it('asks a function for the caller’s headers', async () => {
  const headers = (caller) => ({ 'X-User': caller?.id ?? 'nobody' })
  const { url } = await serveOnLoopback((request, response) =>
    response.end(request.headers['x-user']),
  )
  const path = join(folderWith({ 'pets.json': PETS_API }), 'pets.json')
  const upstream = await createUpstream({ sources: { crm: { path, baseUrl: url, headers } } })
  const { run } = upstream.resolve({ name: 'crm__listPets' })
  expect((await run({}, { caller: { id: 'u1', scopes: [] } })).body).toBe('u1')
})
