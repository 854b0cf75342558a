// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs write variables this way
import { readFileSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { readConfig } from '../../src/catalog/config/read.js'
import { resolveSource } from '../../src/sources/resolve.js'
import { BIN, toolsift } from '../support/cli.js'
import { folderWith } from '../support/files.js'

const read = (...path) => readFileSync(join(...path), 'utf8')

it('writes a sample that is a valid config, also with its examples switched on', async () => {
  const cwd = folderWith()
  expect((await toolsift(['init'], { cwd })).code).toBe(0)
  expect((await readConfig({ config: join(cwd, 'toolsift.yaml') })).sources).toEqual([])
  const switchedOn = folderWith({
    'toolsift.yaml': read(cwd, 'toolsift.yaml').replaceAll('  # ', '  '),
  })
  expect((await readConfig({ config: join(switchedOn, 'toolsift.yaml') })).sources).toHaveLength(3)
})

it('never overwrites a config', async () => {
  const cwd = folderWith({ 'toolsift.yaml': 'tools: {}' })
  expect(await toolsift(['init'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already exists'),
  })
  expect(read(cwd, 'toolsift.yaml')).toBe('tools: {}')
})

it('moves an editor’s servers without their secrets, and prints the entry to paste', async () => {
  const servers = JSON.stringify({
    mcpServers: {
      hub: {
        command: 'npx',
        args: [
          '-y',
          '@scope/hub-server@1.2.3',
          '--api-key',
          'hush1',
          '--token=hush2',
          '--port',
          '80',
        ],
        env: {
          HUB_TOKEN: 'hush',
          HOOK: 'https://example.com/T1/hush3',
          LOG: 'debug',
          DIR: '/srv/data',
          KEY: '${input:my-key}',
        },
      },
      db: {
        command: 'db',
        args: [
          'postgres://me:hush4@localhost/app',
          '--header',
          'Authorization: Bearer hush5',
          'hush6aaaabbbbccccdddd7',
        ],
      },
      web: {
        url: 'https://example.com/mcp?k=hush8',
        headers: { Authorization: 'Bearer hush9', 'X-Auth': 'Bearer ${env:T}' },
      },
      plain: { type: 'sse', url: 'https://example.com/sse' },
      toolsift: { command: 'npx', args: ['toolsift', 'mcp'] },
    },
  })
  const cwd = folderWith({ 'mcp.json': servers })
  const result = await toolsift(['init', '--no-check', '--from', 'mcp.json'], { cwd })
  expect(read(cwd, 'toolsift.yaml') + result.stdout + result.stderr).not.toContain('hush')
  expect(read(cwd, 'mcp.json')).toBe(servers)
  expect((await readConfig({ config: join(cwd, 'toolsift.yaml') })).sources).toMatchObject([
    {
      args: [
        '-y',
        '@scope/hub-server@1.2.3',
        '--api-key',
        '${HUB_ARGS_3}',
        '${HUB_ARGS_4}',
        '--port',
        '80',
      ],
      env: { HUB_TOKEN: '${HUB_TOKEN}', LOG: 'debug', DIR: '/srv/data' },
    },
    { name: 'db' },
    { headers: { Authorization: '${WEB_AUTHORIZATION}', 'X-Auth': 'Bearer ${env:T}' } },
    { type: 'sse', url: 'https://example.com/sse' },
  ])
  expect(result.json().toolsift).toMatchObject({
    command: process.execPath,
    args: [realpathSync(BIN), 'mcp', '--config', join(realpathSync(cwd), 'toolsift.yaml')],
    env: { HUB_TOKEN: '<copy from hub: env.HUB_TOKEN>', MY_KEY: '${input:my-key}', T: '${env:T}' },
  })
})

it('keeps relative paths pointing at the same files', async () => {
  const cwd = folderWith({
    'app/server.js': '',
    'app/.vscode/mcp.json': {
      servers: { s: { command: 'node', args: ['server.js', '${workspaceFolder}/data'] } },
    },
  })
  await toolsift(['init', '--no-check', '--from', 'app/.vscode/mcp.json'], { cwd })
  const { sources } = await readConfig({ config: join(cwd, 'toolsift.yaml') })
  expect(await resolveSource(sources[0])).toMatchObject({
    cwd: join(cwd, 'app'),
    args: ['server.js', join(cwd, 'app/data')],
  })
})
