import { spawn } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import {
  createFileStore,
  createKey,
  createMemoryStore,
  listKeys,
  publishCatalog,
  revokeKey,
} from '../../src/index.js'
import { clientOf, deployment, HOUR, SECOND } from '../support/api.js'
import { BIN, toolsift } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { model, OFFICE_TOOLS } from '../support/search.js'

/** A store in which `before` hears of each command first, and may delay or fail it. */
const watched = (store, before) =>
  Object.fromEntries(
    Object.entries(store).map(([name, method]) => [
      name,
      name === 'location'
        ? method
        : async (...args) => {
            await before(name, ...args)
            return method(...args)
          },
    ]),
  )
const SEARCH = ['POST /v1/search', { query: 'refund a payment' }]

it('refuses a key that was revoked while an instance was idle, though the store is far away', async () => {
  const store = watched(createMemoryStore(), (_, key) => key === 'record' && setTimeout(250))
  const { keyFor, pass } = await deployment({ store })
  const [revoked, other] = [await keyFor(), await keyFor()]
  await revoked(...SEARCH)
  await revokeKey(store, revoked.id)
  pass(2 * HOUR)
  expect((await revoked(...SEARCH)).status).toBe(401)
  pass(10 * SECOND)
  expect((await other(...SEARCH)).body.degraded).toBeUndefined()
})

it('counts each request of an MCP batch against the key’s limit', async () => {
  const { app, keyFor } = await deployment()
  const { key } = await keyFor({ rateLimit: 3 })
  const params = { name: 'search_tools', arguments: { query: 'refund' } }
  const body = JSON.stringify(
    [1, 2].map((id) => ({ jsonrpc: '2.0', id, method: 'tools/call', params })),
  )
  const headers = {
    authorization: `Bearer ${key}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  }
  const send = async () => (await app.request('/mcp', { method: 'POST', headers, body })).status
  expect([await send(), await send()]).toEqual([200, 429])
})

it('loses none of 200 reports that 20 instances take at once', async () => {
  const { store, instance, keyFor } = await deployment()
  const admin = await keyFor({ role: 'admin' })
  const instances = Array.from({ length: 20 }, () =>
    clientOf(instance({ store: watched(store, () => setTimeout(5)) }), admin.key),
  )
  const report = (_, i) =>
    instances[i % 20]('POST /v1/feedback', { query: 'money back', tool: 'refund_payment' })
  const replies = await Promise.all(Array.from({ length: 200 }, report))
  expect(replies.filter(({ status }) => status !== 200)).toEqual([])
  expect((await admin('GET /v1/feedback')).body.tools).toMatchObject([{ reports: 200 }])
})

it('makes each of 200 keys with a few commands', async () => {
  let commands = 0
  const store = watched(createMemoryStore(), () => commands++)
  await Promise.all(Array.from({ length: 200 }, () => createKey(store)))
  expect(commands).toBeLessThan(200 * 12)
  expect(await listKeys(store)).toHaveLength(200)
})

it('reports a write as done when only the clean-up or the report after it fails', async () => {
  const store = watched(createMemoryStore(), (name, key) => {
    if (name === 'increment' || key.endsWith('/report')) throw new Error('The disk is full.')
  })
  const { first, keyFor } = await deployment({ store })
  expect(first).toMatchObject({
    tools: 7,
    warnings: Array(2).fill(expect.stringContaining('full')),
  })
  expect((await (await keyFor({ role: 'admin' }))('PUT /v1/profiles/p', {})).status).toBe(201)
})

it('lets a keyless server roll back from a damaged snapshot', async () => {
  const { store, publish, instance, first, pass } = await deployment()
  const { snapshot } = await publish(OFFICE_TOOLS.slice(1))
  await store.remove(`snapshots/${snapshot}/0`)
  const ask = clientOf(instance({ keyless: {} }))
  expect((await ask(...SEARCH)).status).toBe(503)
  expect((await ask('GET /v1/snapshots')).body.snapshots).toHaveLength(2)
  expect((await ask('POST /v1/snapshots/rollback', { allowWider: true })).body.applied).toBe(true)
  pass(10 * SECOND)
  expect((await ask(...SEARCH)).body.snapshot).toBe(first.snapshot)
})

it('refuses a long list at its first wrong entry', async () => {
  const admin = await (await deployment()).keyFor({ role: 'admin' })
  const { body } = await admin('PUT /v1/profiles/p', { include: ['a', ...Array(400_000).fill(1)] })
  expect(body.error.message).toMatch(/^include\[1\]: [^;]*$/)
})

describe.each([
  ['lost', (store) => store.remove('record')],
  ['damaged', (store) => store.put('record', new Uint8Array(3))],
])('a store whose record is %s', (_, harm) => {
  async function harmed() {
    const cwd = folderWith()
    const store = createFileStore(join(cwd, '.toolsift'))
    const { keyFor } = await deployment({ store })
    const [admin, revoked] = [await keyFor({ role: 'admin' }), await keyFor()]
    await admin('PUT /v1/profiles/support', { include: ['mail__*'] })
    await toolsift(['export', 'old.json'], { cwd })
    await revokeKey(store, revoked.id)
    await harm(store)
    const isLive = async () =>
      (await listKeys(store))
        .sort((a, b) => a.role.localeCompare(b.role))
        .map((it) => !it.revokedAt)
    return {
      cwd,
      store,
      isLive,
      build: () => publishCatalog({ tools: OFFICE_TOOLS, store, model }),
    }
  }

  it('takes no build or key, and is mended from what is left', async () => {
    const { cwd, store, isLive, build } = await harmed()
    for (const write of [build, () => createKey(store)])
      await expect(write()).rejects.toThrow('toolsift export FILE')
    expect((await toolsift(['export', 'left.json'], { cwd })).stderr).toContain('2 keys, 1 profile')
    await toolsift(['import', '--replace', 'left.json'], { cwd })
    await build()
    expect(await isLive()).toEqual([true, false])
  })

  it('saves no live key if the list that revoked one is damaged too', async () => {
    const { cwd, store } = await harmed()
    for (const key of await store.list('documents/'))
      if (new TextDecoder().decode(await store.get(key)).includes('revokedAt'))
        await store.put(key, new Uint8Array(3))
    expect((await toolsift(['export', 'left.json'], { cwd })).stderr).toContain('0 keys, 1 profile')
  })

  it('gets no revoked key back from an old backup', async () => {
    const { cwd, isLive } = await harmed()
    await toolsift(['import', '--replace', 'old.json'], { cwd })
    expect(await isLive()).toEqual([true, false])
  })
})

it('leaves no file behind when a backup cannot be written, and fails if its output is lost', async () => {
  const cwd = folderWith()
  await toolsift(['keys', 'create'], { cwd })
  writeFileSync(join(cwd, 'out'), '')
  // A limit of no blocks on a file's size stands in for a full disk.
  const onFullDisk = (words) =>
    new Promise((resolve) => {
      const line = `trap '' XFSZ; ulimit -f 0; exec "$0" "$1" ${words}`
      spawn('sh', ['-c', line, process.execPath, BIN], { cwd }).on('close', resolve)
    })
  expect([await onFullDisk('export backup.json'), await onFullDisk('export > out')]).toEqual([1, 1])
  expect(existsSync(join(cwd, 'backup.json'))).toBe(false)
  expect((await toolsift(['export', 'backup.json'], { cwd })).code).toBe(0)
})
