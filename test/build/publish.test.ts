import { afterEach, describe, expect, it, vi } from 'vitest'
import {
  createApi,
  createKey,
  createMemoryStore,
  previewCatalog,
  publishCatalog,
} from '../../src/index.js'
import { clientOf, HOUR } from '../support/api.js'
import { model, OFFICE_TOOLS, tool } from '../support/search.js'

afterEach(() => vi.useRealTimers())

function setUp() {
  const store = createMemoryStore()
  async function asAdmin(route, body) {
    const { key } = await createKey(store, { role: 'admin' })
    return (await clientOf(createApi({ store, model }), key)(route, body)).body
  }
  return {
    store,
    rollback: (request = {}) => asAdmin('POST /v1/snapshots/rollback', request),
    publish: (tools, options) => publishCatalog({ tools, store, model, ...options }),
    current: async () =>
      (await asAdmin('GET /v1/snapshots')).snapshots.find((it) => it.current)?.id,
  }
}

it('reports what was added, changed, removed and embedded', async () => {
  const { publish } = setUp()
  await publish([tool('kept'), tool('edited'), tool('guarded'), tool('dropped')])
  const next = [
    tool('kept'),
    tool('edited', 'New text.'),
    tool('guarded', '', { scopes: ['ops'] }),
    tool('new'),
  ]
  expect(await publish(next)).toMatchObject({
    tools: 4,
    embedded: 2,
    added: ['new'],
    changed: ['edited', 'guarded'],
    removed: ['dropped'],
  })
  expect(await publish(next)).toMatchObject({ embedded: 0, added: [], changed: [], removed: [] })
  expect((await publish(next, { force: true })).embedded).toBe(4)
})

it.each([
  ['an empty catalog', [], { config: {} }, '--allow-empty'],
  ['a catalog without the config', OFFICE_TOOLS, {}, 'built with a config'],
  [
    'a regression',
    OFFICE_TOOLS,
    {
      config: {},
      gate: {
        queries: [{ query: 'photosynthesis in ferns', tools: ['send_email'] }],
        minRecall: 0.5,
      },
    },
    'recall@5 is 0.000',
  ],
])('refuses %s, and keeps the published one', async (_, tools, options, message) => {
  const { publish, current } = setUp()
  const { snapshot } = await publish([tool('first')], { config: {} })
  await expect(publish(tools, options)).rejects.toThrow(message)
  expect(await current()).toBe(snapshot)
})

it('keeps the cached vectors when a forced build has a bad catalog', async () => {
  const { publish } = setUp()
  await publish([tool('first')])
  await expect(publish([{}], { force: true })).rejects.toThrow('name')
  expect((await publish([tool('first')])).embedded).toBe(0)
})

it('publishes an empty catalog when that is meant', async () => {
  const { publish } = setUp()
  await publish([tool('first')])
  expect(await publish([], { allowEmpty: true })).toMatchObject({ tools: 0, removed: ['first'] })
})

it('keeps the vectors of a build that runs out of time, so that the retry finishes it', async () => {
  const { publish } = setUp()
  const tools = Array.from({ length: 40 }, (_, i) => tool(`job_${i}`))
  const timeUp = new AbortController()
  await expect(
    publish(tools, { signal: timeUp.signal, onProgress: () => timeUp.abort() }),
  ).rejects.toThrow('abort')
  expect((await publish(tools)).embedded).toBe(24)
})

it('keeps five snapshots, and collects older ones only after an hour', async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  const { publish, store } = setUp()
  const stored = async () =>
    new Set((await store.list('snapshots/')).map((key) => key.split('/')[1]))
  const ids = []
  for (let i = 0; i < 7; i++) ids.push((await publish([tool(`job_${i}`)])).snapshot)
  expect((await stored()).size).toBe(7)
  vi.setSystemTime(Date.now() + HOUR + 1)
  await publish([tool('job_6')])
  expect(await stored()).toEqual(new Set(ids.slice(2)))
})

it('previews a change with each profile’s gains and losses, and writes nothing', async () => {
  const { publish, store } = setUp()
  await publish([tool('a', '', { scopes: ['ops'] }), tool('b')], {
    config: { profiles: { team: { include: ['b'] } } },
  })
  const readOnly = { ...store, put: undefined, swap: undefined, remove: undefined }
  const config = { profiles: { team: { exclude: ['b'] } } }
  expect(
    await previewCatalog({
      tools: [tool('a'), tool('b', '', { approval: true }), tool('c')],
      config,
      store: readOnly,
      model,
    }),
  ).toMatchObject({
    added: ['c'],
    access: {
      widened: [{ tool: 'a', change: 'no longer needs the scope "ops"' }],
      narrowed: [{ tool: 'b', change: 'now needs approval' }],
      profiles: [{ profile: 'team', gains: ['a', 'c'], losses: ['b'] }],
    },
  })
})

describe('rollback', () => {
  it('steps back one snapshot at a time, or to the one named', async () => {
    const { publish, rollback, current } = setUp()
    const ids = []
    for (const text of ['One.', 'Two.', 'Three.'])
      ids.push((await publish([tool('job', text)])).snapshot)
    for (const id of [ids[1], ids[0]]) {
      await rollback()
      expect(await current()).toBe(id)
    }
    expect((await rollback()).error.message).toContain('No earlier snapshot')
    await rollback({ to: ids[2].slice(0, 8) })
    expect(await current()).toBe(ids[2])
  })

  it('shows the access that it would widen, and waits for consent', async () => {
    const { publish, rollback, current } = setUp()
    const open = await publish([tool('job')])
    const guarded = await publish([tool('job', '', { scopes: ['ops'] })])
    expect(await rollback()).toMatchObject({
      applied: false,
      access: { widened: [{ tool: 'job' }] },
    })
    expect(await current()).toBe(guarded.snapshot)
    await rollback({ allowWider: true })
    expect(await current()).toBe(open.snapshot)
  })

  it('never returns to a snapshot that was rolled back from', async () => {
    const { publish, rollback, current } = setUp()
    const good = await publish([tool('job', 'Good.')])
    await publish([tool('job', 'Bad.')])
    await rollback()
    await publish([tool('job', 'Fixed.')])
    await rollback()
    expect(await current()).toBe(good.snapshot)
  })

  it('waits for consent when a guarded tool would come back open under its old name', async () => {
    const { publish, rollback } = setUp()
    await publish([tool('drop_db')])
    await publish([tool('drop_database', '', { scopes: ['admin'] })])
    expect((await rollback()).applied).toBe(false)
  })

  it('refuses a snapshot that is damaged', async () => {
    const { publish, rollback, store } = setUp()
    const { snapshot } = await publish([tool('job')])
    await publish([tool('job', 'Two.')])
    await store.remove(`snapshots/${snapshot}/0`)
    expect((await rollback()).error.message).toContain('damaged')
  })
})
