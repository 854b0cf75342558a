import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { BIN, toolsift } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { allEnded, referenceServer, scriptedServer, stubbornServer } from '../support/mcp.js'

const pulled = (cwd, name) => readFileSync(join(cwd, 'toolsift.pulled', `${name}.json`), 'utf8')

it('saves the sources that answer, and exits with 1 if one does not', async () => {
  const sources = { memory: referenceServer('memory'), gone: { command: 'no-such-server' } }
  const cwd = folderWith({ 'toolsift.yaml': { sources } })
  expect(await toolsift(['pull'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"gone" was not saved'),
  })
  const saved = pulled(cwd, 'memory')
  expect(JSON.parse(saved).tools.map(({ name }) => name)).toContain('read_graph')
  expect((await toolsift(['pull', 'memory'], { cwd })).code).toBe(0)
  expect(pulled(cwd, 'memory')).toBe(saved)
})

it('saves a possible rename of a protected tool only with --accept', async () => {
  const { address } = scriptedServer('() => ({ tools: [{ name: process.env.TOOL }] })')
  const source = { ...address, env: { TOOL: `\${TOOL}` } }
  const cwd = folderWith({
    'toolsift.yaml': { sources: { db: source }, tools: { db__drop: { scopes: 'dba' } } },
  })
  await toolsift(['pull'], { cwd, env: { TOOL: 'drop' } })
  expect((await toolsift(['pull'], { cwd, env: { TOOL: 'remove' } })).stderr).toContain('--accept')
  expect(pulled(cwd, 'db')).toContain('"drop"')
  await toolsift(['pull', '--accept'], { cwd, env: { TOOL: 'remove' } })
  expect(pulled(cwd, 'db')).toContain('"remove"')
})

it('needs a config, and a source that is in it', async () => {
  expect((await toolsift(['pull'])).code).toBe(2)
  const cwd = folderWith({ 'toolsift.yaml': 'sources:' })
  expect((await toolsift(['pull', 'x'], { cwd })).stderr).toContain('no live source "x"')
})

it.each(['SIGINT', 'SIGTERM'])('leaves no server running after %s', async (signal) => {
  const { address, pids, started } = stubbornServer()
  const child = spawn(process.execPath, [BIN, 'pull'], {
    cwd: folderWith({ 'toolsift.yaml': { sources: { address } } }),
  })
  await started()
  child.kill(signal)
  expect(await once(child, 'exit')).toEqual([null, signal])
  await allEnded(pids())
})
