import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, it } from 'vitest'
import { folderWith } from '../support/files.js'
import { startProvider } from '../support/provider.js'

const ROOT = join(import.meta.dirname, '../..')
const TSX = join(ROOT, 'node_modules/tsx/dist/cli.mjs')

/** Runs an example on the built package, with no real key. */
async function example(name, typed = '', env = {}) {
  const running = promisify(execFile)(
    process.execPath,
    [TSX, join(ROOT, 'examples/agents', name)],
    {
      cwd: folderWith(),
      env: { ...process.env, ANTHROPIC_API_KEY: '', OPENAI_API_KEY: '', ...env },
    },
  )
  running.child.stdin.end(typed)
  const { stdout } = await running
  const turns = stdout.split('\nUser: ').slice(1)
  const seen = turns.map((turn) =>
    [...turn.matchAll(/sees: (.*)/g)].map(([, list]) => list.split(', ')),
  )
  return { stdout, seen }
}

it('the assistant starts with search_tools alone, and keeps what it finds for five turns', async () => {
  const { stdout, seen } = await example('assistant.ts')
  expect(stdout).toMatch(/^Model: scripted/)
  expect(seen).toHaveLength(5)
  expect(seen[0][0]).toEqual(['search_tools'])
  expect(seen[0][1]).not.toContain('convert_currency')
  seen.flat().reduce((earlier, later) => {
    expect(later.slice(0, earlier.length)).toEqual(earlier)
    return later
  })
  for (const result of ['64.4 °F', '131.10 EUR', 'Oslo: 18 °C']) expect(stdout).toContain(result)
})

it('the coffee shop calculates, looks up, and orders only when approved', async () => {
  const { stdout } = await example('coffee-shop.ts', 'y\n')
  expect(stdout).toMatch(/62\.5 g.*2 bags.*Approve order_beans.*Ordered 10 bags/s)
  expect((await example('coffee-shop.ts', 'n\n')).stdout).not.toMatch(/Running order_beans|Ordered/)
})

it('an example uses the provider whose key is set, and says so', async () => {
  const { url } = await startProvider([{ brew_ratio: { waterMl: 320 } }, 'One.', 'Two.', 'Three.'])
  const env = { ANTHROPIC_API_KEY: 'test', ANTHROPIC_BASE_URL: `${url}/v1` }
  const { stdout } = await example('coffee-shop.ts', '', env)
  expect(stdout).toMatch(/^Model: claude.*Running brew_ratio.*Agent: Three\./s)
})

it('the on-call agent finds the log query unaided, and the restart tool by its aliases', async () => {
  const { stdout, seen } = await example('on-call.ts', 'y\n')
  expect(seen[0][0]).toContain('monitoring__query_logs')
  expect(stdout.match(/Without aliases.*/)[0]).not.toContain('cloud__restart_instance')
  expect(seen[1][0].slice(0, 2)).toEqual(['search_tools', 'cloud__restart_instance'])
  expect(stdout).toMatch(/Approve cloud__restart_instance.*Dry run of cloud__restart_instance/s)
})
