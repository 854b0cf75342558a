// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs write variables this way
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { load as readYaml } from 'js-yaml'
import { parse as readToml } from 'smol-toml'
import { describe, expect, it, onTestFinished } from 'vitest'
import { eventually, toolsift } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import { scriptedServer } from '../support/mcp.js'
import { searchOver } from '../support/search.js'
import { load, namesIn } from './support.js'

const scripted = scriptedServer(`() => ({ tools: [{ name: 'read' }, { name: 'write' }] })`)
const SERVER = { 'server.cjs': readFileSync(scripted.address.args[0], 'utf8') }
const address = { command: process.execPath, args: ['server.cjs'] }
const withServer = (settings, more) => ({ mcpServers: { s: { ...address, ...settings } }, ...more })
const openCode = { s: { type: 'local', command: [address.command, ...address.args] } }
const codex = `[mcp_servers.s]\ncommand = '${address.command}'\nargs = ['${address.args[0]}']\n`

async function init(files) {
  const cwd = folderWith({ ...files, ...SERVER })
  const run = await toolsift(['init', '--no-check', '--from', Object.keys(files)[0]], { cwd })
  const written = () => readYaml(readFileSync(join(cwd, 'toolsift.yaml'), 'utf8')).sources
  return { ...run, cwd, written }
}

describe('what was off stays off', () => {
  it.each([
    ['disabledTools', { 'mcp.json': withServer({ disabledTools: ['write'] }) }],
    [
      'excludeTools over includeTools',
      {
        'settings.json': withServer({
          includeTools: ['read(a)', 'write'],
          excludeTools: ['write'],
        }),
      },
    ],
    ['Copilot’s tools', { 'mcp.json': withServer({ tools: ['read'] }) }],
    [
      'Gemini’s tools.exclude',
      { 'settings.json': withServer({}, { tools: { exclude: ['s__write'] } }) },
    ],
    [
      'Claude Code’s deny rules',
      {
        '.mcp.json': withServer(),
        '.claude/settings.json': { permissions: { deny: ['mcp__s__write'] } },
      },
    ],
    [
      'Codex’s disabled_tools',
      { 'config.toml': `${codex}disabled_tools = ['write']\n[tools]\nweb_search = true` },
    ],
    [
      'OpenCode’s tools',
      { 'opencode.json': { mcp: openCode, tools: { 's_w*': false, read: false } } },
    ],
    [
      'an OpenCode agent',
      {
        'opencode.json': {
          mcp: openCode,
          agent: { build: { permission: { '*_write': { '*': 'deny' } } } },
        },
      },
    ],
    [
      'a Zed profile’s own list',
      {
        'settings.json': {
          context_servers: { s: address },
          agent: {
            profiles: {
              ask: {
                enable_all_context_servers: false,
                context_servers: { s: { tools: { read: true } } },
              },
            },
          },
        },
      },
    ],
    [
      'Zed’s permissions',
      {
        'settings.json': {
          context_servers: { s: address },
          agent: { tool_permissions: { tools: { 'mcp:s:write': { default: 'deny' } } } },
        },
      },
    ],
    [
      'a Zed profile',
      {
        'settings.json': {
          context_servers: { s: address },
          agent: { profiles: { ask: { context_servers: { s: { tools: { write: false } } } } } },
        },
      },
    ],
  ])('under %s', async (_, files) => {
    const { cwd } = await init(files)
    for (const config of [Object.keys(files)[0], 'toolsift.yaml'])
      expect(namesIn(await load({ config: join(cwd, config) }))).toEqual(['s__read'])
  })

  it.each([
    withServer({}, { mcp: { excluded: ['s'] } }),
    withServer({}, { mcp: { allowed: ['other'] } }),
    withServer({ includeTools: [] }),
    { mcp: openCode, tools: { 's*': false } },
    { mcp: openCode, permission: 'deny' },
    withServer({ disabled: 'true' }),
    withServer({}, { deniedMcpServers: [{ serverName: 's' }] }),
    withServer({}, { projects: { '/app': { disabledMcpServers: ['s'] } } }),
    { mcpServers: {} },
  ])('for a whole server', async (content) => {
    const config = join(folderWith({ 'settings.json': content, ...SERVER }), 'settings.json')
    expect(await load({ config })).toMatchObject({ tools: [] })
  })
})

it('follows a switch that is thrown in another file while it runs', async () => {
  const folder = folderWith({ '.mcp.json': { mcpServers: { 'my.s': address } }, ...SERVER })
  const search = await searchOver(undefined, { config: join(folder, '.mcp.json'), watch: true })
  onTestFinished(search.close)
  const names = async () => (await search.listTools()).tools.map((it) => it.originalName)
  expect(await names()).toEqual(['read', 'write'])
  await eventually(async () => {
    writeFiles(folder, { '.claude/settings.json': { permissions: { deny: ['mcp__my_s__write'] } } })
    await setTimeout(500)
    expect(await names()).toEqual(['read'])
  })
})

it('leaves a server whose settings it cannot honour in the editor, and names them', async () => {
  const url = 'https://example.com/mcp'
  const mcpServers = {
    a: { url, oauth: {} },
    b: { command: 'b', envFile: '.env', sandbox: true },
    c: { url, headersHelper: 'sign' },
    d: { command: 'd', timeout: 60, description: 'Fine.', disabledTools: [] },
  }
  const { stderr, written } = await init({ 'mcp.json': { mcpServers } })
  expect(written()).toEqual({ d: { command: 'd' } })
  for (const said of [/"a".*oauth/, /"b".*envFile, sandbox/, /"c".*headersHelper/, /d: timeout/])
    expect(stderr).toMatch(said)
})

it('reads each editor’s variables and paths, and prints an entry in its own format', async () => {
  const gemini = await init({
    '.gemini/settings.json': {
      mcpServers: { s: { command: 'node', args: ['s.js'], env: { TOKEN: '$MINE' } } },
    },
    's.js': '',
  })
  expect(gemini.written().s).toEqual({ command: 'node', args: ['s.js'], env: { TOKEN: '${MINE}' } })

  const fromCodex = await init({
    'config.toml': `[mcp_servers.s]\nurl = 'https://example.com'\nbearer_token_env_var = 'MINE'`,
  })
  expect(fromCodex.written().s.headers).toEqual({ Authorization: 'Bearer ${MINE}' })
  expect(readToml(fromCodex.stdout).mcp_servers.toolsift).toMatchObject({
    command: process.execPath,
    env_vars: ['MINE'],
  })

  const s = { type: 'local', command: ['run', '-q'], environment: { TOKEN: '{env:MINE}' } }
  const fromOpenCode = await init({ 'opencode.json': { mcp: { s } } })
  expect(fromOpenCode.written().s).toEqual({
    command: 'run',
    args: ['-q'],
    env: { TOKEN: '${MINE}' },
  })
  expect(fromOpenCode.json().toolsift).toMatchObject({
    type: 'local',
    environment: { MINE: '{env:MINE}' },
  })
})

it.each([
  [{ 'claude_desktop_config.json': { preferences: {} } }, 'has no servers'],
  [{ 'mcp.json': { mcpServers: {} } }, 'has no servers'],
  [{ 'config.toml': 'token = "hush\n' }, /^error: config.toml:1:\d+: not valid TOML: [^"]*\n$/],
])('says what is wrong with %j', async (files, fault) => {
  expect((await init(files)).stderr).toMatch(fault)
})
