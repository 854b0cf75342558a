import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { createApi, createFileStore, createMemoryStore, publishCatalog } from '../../src/index.js'
import { publishUpload } from '../../src/publish.js'
import { exportBackup, importBackup } from '../../src/state/backup.js'
import { clientOf } from '../support/api.js'
import { folderWith } from '../support/files.js'
import { model, namesOf } from '../support/search.js'

// The fixture is what users have on disk. Never write it again: add a new one beside it.
describe('a store of format 1', () => {
  const fixture = join(import.meta.dirname, '../fixtures/store-v1')
  const { keys, backup } = JSON.parse(readFileSync(`${fixture}.json`, 'utf8'))

  function open() {
    const folder = folderWith()
    cpSync(fixture, folder, { recursive: true })
    const store = createFileStore(folder)
    const app = createApi({ store, embedder: model })
    const [admin, member, revoked] = [keys.admin, keys.member, keys.revoked].map((key) =>
      clientOf(app, key),
    )
    return { store, admin, member, revoked }
  }

  it('answers from its snapshot by meaning, words and name, with whole definitions', async () => {
    const { admin } = open()
    const search = async (query) => (await admin('POST /v1/search', { query, explain: true })).body
    expect(namesOf(await search('will it rain tomorrow'))[0]).toBe('weather__get_forecast')
    expect((await search('refunding cards')).tools[0].explain.keywords).toBeGreaterThan(0)
    const reply = await search('SendEmail')
    expect(reply.tools[0].definition).toEqual({
      name: 'mail__send_email',
      description: 'Send an email message.',
      inputSchema: { type: 'object', properties: { to: { type: 'string' } }, required: ['to'] },
    })
    expect(reply.included).toMatchObject([{ name: 'ask_user' }])
  })

  it('keeps its keys, scopes and both kinds of profile', async () => {
    const { admin, member, revoked } = open()
    expect((await revoked('GET /v1/status')).status).toBe(401)
    expect((await member('GET /v1/tools')).body.tools).toMatchObject([
      { name: 'billing__refund_payment', approval: true },
    ])
    expect((await member('GET /v1/tools?scope=none')).body.total).toBe(0)
    expect(namesOf((await admin('GET /v1/tools?profile=outbound')).body)).toEqual([
      'mail__send_email',
    ])
  })

  it('keeps its feedback, and a history to roll back through', async () => {
    const { admin } = open()
    const meaning = async () =>
      (await admin('POST /v1/why', { query: 'make the shopper whole', tool: 'refund_payment' }))
        .body.queries[0].explain.meaning
    expect((await admin('GET /v1/feedback')).body.tools).toMatchObject([
      { name: 'billing__refund_payment', reports: 1 },
    ])
    const learnt = await meaning()
    expect((await admin('POST /v1/snapshots/rollback', {})).body.applied).toBe(true)
    expect(await meaning()).toBeLessThan(learnt - 0.1)
  })

  it('remembers the tools of a live source that is now down', async () => {
    const sources = { weather: () => Promise.reject(new Error('down')) }
    const report = await publishCatalog({ store: open().store, model, config: {}, sources })
    expect(report.sources).toMatchObject([{ name: 'weather', state: 'down', tools: 1 }])
  })

  it('keeps its hold and its build guards under the packaged model', async () => {
    const { store } = open()
    const download = async () => ({
      tools: [{ name: 'stale' }],
      config: {},
      uploadedAt: new Date(0),
    })
    expect(await publishUpload({ store, download })).toMatchObject({ held: true })
    await expect(publishCatalog({ store, tools: [{ name: 'bare' }] })).rejects.toThrow(
      'built with a config',
    )
    await expect(publishCatalog({ store, tools: [], config: {} })).rejects.toThrow('is empty')
  })

  it('learns from its feedback in a new build, and can roll back from that', async () => {
    const { store, admin } = open()
    const { tools } = (await admin('POST /v1/tools/load', { names: ['billing__refund_payment'] }))
      .body
    const options = {
      model,
      config: {},
      tools: [{ ...tools[0].definition, name: 'refund_payment', source: 'billing' }],
    }
    const [learnt, plain] = [
      await publishCatalog({ ...options, store }),
      await publishCatalog({ ...options, store: createMemoryStore() }),
    ]
    expect(learnt.snapshot).not.toBe(plain.snapshot)
    expect((await admin('POST /v1/snapshots/rollback', { allowWider: true })).body.applied).toBe(
      true,
    )
    expect(namesOf((await admin('POST /v1/search', { query: 'will it rain' })).body)[0]).toBe(
      'weather__get_forecast',
    )
  })

  it('exports the backup that it did then, which imports whole', async () => {
    expect(await exportBackup(open().store)).toEqual(backup)
    const restored = createMemoryStore()
    await importBackup(restored, backup)
    expect(await exportBackup(restored)).toEqual(backup)
  })
})
