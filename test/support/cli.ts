import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import { folderWith } from './files.js'

export const BIN = join(import.meta.dirname, '../../dist/bin/toolsift.js')

export function start(args, { cwd = folderWith(), env = {} } = {}) {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...process.env, ...env } })
  const output = { stdout: '', stderr: '' }
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text
    })
  }
  return { child, output }
}

/** Runs the built bin to its end. */
export async function toolsift(args, options) {
  const { child, output } = start(args, options)
  const [code] = await once(child, 'close')
  expect(output.stderr, 'a stack trace').not.toMatch(/^\s+at .+:\d+/m)
  return { code, ...output, json: () => JSON.parse(output.stdout) }
}

/** Starts `toolsift serve` on a free port, until the test ends. */
export async function serving(args, options) {
  const { child, output } = start(['serve', '--port', '0', ...args], options)
  onTestFinished(() => child.kill())
  await eventually(() => expect(output.stdout, output.stderr).toContain('curl'))
  const [url] = output.stdout.match(/http:\/\/[\d.]+:\d+/)
  const search = async (request) =>
    (await fetch(`${url}/v1/search`, { method: 'POST', body: JSON.stringify(request) })).json()
  return { url, output, search }
}

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 })
