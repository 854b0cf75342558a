import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, it, onTestFinished } from 'vitest'
import { createClient } from '../../src/agent/client.js'
import { createToolbox, exportCatalog } from '../../src/agent/index.js'
import { createUpstream } from '../../src/index.js'
import { eventually, serving, toolsift } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { referenceServer } from '../support/mcp.js'
import { startProvider } from '../support/provider.js'
import { find, SHOP_TOOLS } from './shop.js'

const AGENT = join(import.meta.dirname, 'shop-process.mjs')

it.each(['anthropic', 'ai'])('a second process resumes an approval, with %s', async (sdk) => {
  const cwd = folderWith({ 'shop.json': exportCatalog(SHOP_TOOLS), orders: '' })
  const search = await serving(['--catalog', 'shop.json'], { cwd })
  const script = [find('order coffee beans'), { order_beans: { bags: 2 } }, 'Ordered.']
  const provider = await startProvider(script)
  async function ordersAfterRun() {
    await promisify(execFile)(process.execPath, [AGENT, sdk, provider.url, search.url], { cwd })
    return readFileSync(join(cwd, 'orders'), 'utf8')
  }
  expect(await ordersAfterRun()).toBe('')
  expect(await ordersAfterRun()).toBe('2 bags\n')
  expect(provider.script).toEqual([])
})

it('a toolbox runs what a served search found, and its feedback reaches the server', async () => {
  const sources = { files: referenceServer('filesystem', folderWith()) }
  const cwd = folderWith({ 'toolsift.yaml': { sources } })
  const search = createClient(await serving([], { cwd }))
  const upstream = await createUpstream({ config: join(cwd, 'toolsift.yaml') })
  onTestFinished(upstream.close)
  const toolbox = await createToolbox({ search, upstream, feedback: true })
  const use = async (name, args) =>
    (await toolbox.run([{ id: '1', name, arguments: args }])).answers[0].text

  const name = 'files__list_allowed_directories'
  expect(await use('search_tools', { query: 'which directories may I access' })).toContain(name)
  expect(await use(name)).toContain('toolsift-test-')
  await eventually(async () =>
    expect((await toolsift(['feedback', 'list'], { cwd })).stdout).toContain(name),
  )
})
