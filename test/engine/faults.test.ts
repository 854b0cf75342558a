import { afterAll, afterEach, beforeAll, expect, it } from 'vitest'
import { createUpstashStore, publishCatalog, revokeKey } from '../../src/index.js'
import { publishUpload } from '../../src/publish.js'
import { clientOf, deployment, HOUR, SECOND } from '../support/api.js'
import { describeWith } from '../support/optional.js'
import { startUpstash } from '../support/redis.js'
import { model, namesOf, OFFICE_TOOLS, tool, watchedModel } from '../support/search.js'

const SEARCH = 'POST /v1/search'
const QUERY = { query: 'refund a payment' }
const edition = (number) => OFFICE_TOOLS.map((it) => ({ ...it, category: `edition ${number}` }))

describeWith('redis-server', 'a deployment over Redis', () => {
  let upstash: Awaited<ReturnType<typeof startUpstash>>
  let deployments = 0
  beforeAll(async () => {
    upstash = await startUpstash()
  })
  afterEach(() => upstash.fault(undefined))
  afterAll(() => upstash.close())

  async function warm(options) {
    const { url, token } = upstash
    const store = createUpstashStore({ url, token, prefix: `test${deployments++}` })
    const world = await deployment({ store, ...options })
    const ask = await world.keyFor()
    await ask(SEARCH, QUERY)
    const served = async (caller = ask) => {
      world.pass(10 * SECOND)
      return (await caller(SEARCH, QUERY)).body
    }
    const cold = (more) => clientOf(world.instance(more), ask.key)
    const upload = (tools, uploadedAt, more) =>
      publishUpload({ store, model, download: async () => ({ tools, uploadedAt }), ...more })
    return { ...world, ask, served, cold, upload }
  }

  it('sends no command between checks, and one at each', async () => {
    const { ask, pass } = await warm()
    const before = upstash.commands.length
    for (const query of ['send mail', 'rain tomorrow', 'add a meeting']) {
      pass(3 * SECOND)
      await ask(SEARCH, { query })
    }
    expect(upstash.commands.length).toBe(before)
    pass(SECOND)
    await ask(SEARCH, QUERY)
    expect(upstash.commands.length).toBe(before + 1)
  })

  it('runs one inference for 50 identical requests to a cold instance, and embeds no tool', async () => {
    const embedder = watchedModel()
    const ask = (await warm()).cold({ embedder })
    const replies = await Promise.all(Array.from({ length: 50 }, () => ask(SEARCH, QUERY)))
    expect(new Set(replies.map(({ body }) => namesOf(body)[0]))).toEqual(
      new Set(['billing__refund_payment']),
    )
    expect(embedder.texts).toEqual(['refund a payment'])
  })

  it.each(['down', 'slow', 'garbage'])(
    'serves what it has while Redis is %s, and a cold instance says why it cannot',
    async (fault) => {
      const { served, cold, first } = await warm()
      upstash.fault(fault, { delayMs: 4 * SECOND })
      expect(await served()).toMatchObject({
        match: 'strong',
        snapshot: first.snapshot,
        degraded: ['store_unavailable'],
      })
      expect(await cold()(SEARCH, QUERY)).toMatchObject({
        status: 503,
        body: { error: { code: expect.stringMatching(/^store_/) } },
      })
      upstash.fault(undefined)
      expect(await served()).not.toHaveProperty('degraded')
    },
  )

  it.each([
    ['Redis is down', () => upstash.fault('down')],
    ['the record is gone', (store) => store.remove('record')],
  ])('refuses after 4 hours in which %s', async (_, harm) => {
    const { store, ask, pass } = await warm()
    await harm(store)
    pass(4 * HOUR - SECOND)
    expect((await ask(SEARCH, QUERY)).body.degraded).toEqual(['store_unavailable'])
    pass(2 * SECOND)
    expect((await ask(SEARCH, QUERY)).status).toBe(503)
  })

  it('fails a build while Redis is full, and searches on, within rate limits', async () => {
    const { publish, served, first, keyFor } = await warm({ storeCache: true })
    const limited = await keyFor({ rateLimit: 1 })
    upstash.fault('full')
    await expect(publish(edition(2))).rejects.toMatchObject({ code: 'store_unavailable' })
    expect((await served()).snapshot).toBe(first.snapshot)
    expect([
      (await limited(SEARCH, { query: 'new text' })).status,
      (await limited(SEARCH, QUERY)).status,
    ]).toEqual([200, 429])
  })

  it.each([
    ['missing', (store, key) => store.remove(key)],
    ['corrupt', async (store, key) => store.put(key, (await store.get(key)).reverse())],
  ])(
    'keeps the old snapshot while a new chunk is %s, still revokes keys, and is mended by an unchanged build',
    async (_, harm) => {
      const { store, publish, served, cold, first, keyFor } = await warm()
      const doomed = await keyFor()
      const { snapshot } = await publish(edition(2))
      await harm(store, `snapshots/${snapshot}/0`)
      await revokeKey(store, doomed.id)
      expect(await served()).toMatchObject({
        snapshot: first.snapshot,
        degraded: ['snapshot_stale'],
      })
      expect((await doomed(SEARCH, QUERY)).status).toBe(401)
      expect(await cold()(SEARCH, QUERY)).toMatchObject({
        status: 503,
        body: { error: { message: expect.stringContaining(`${snapshot} in`) } },
      })
      await publish(edition(2))
      expect((await served()).snapshot).toBe(snapshot)
    },
  )

  it('keeps the chunks of a download that was cut short', async () => {
    const big = [
      ...OFFICE_TOOLS,
      tool('big', '', { outputSchema: { description: 'x'.repeat(2_500_000) } }),
    ]
    const { store, cold } = await warm({ tools: big })
    const reads = []
    const get = (key) => {
      const isRetry = reads.includes(key)
      reads.push(key)
      return key.endsWith('/2') && !isRetry
        ? store
            .get(key)
            .then(() => new Promise((_, fail) => setTimeout(fail, 500, new Error('reset'))))
        : store.get(key)
    }
    const ask = cold({ store: { ...store, get } })
    expect([(await ask(SEARCH, QUERY)).status < 500, (await ask(SEARCH, QUERY)).status]).toEqual([
      false,
      200,
    ])
    expect(reads.filter((key) => key.startsWith('snapshots/')).map((key) => key.at(-1))).toEqual([
      '0',
      '1',
      '2',
      '2',
    ])
  })

  it('serves one whole snapshot when the builder is killed at any step', async () => {
    const { store, publish, cold } = await warm()
    for (let steps = 0, finished = false; !finished; steps++) {
      const before = await publish(edition('old'))
      const tools = [...edition(steps), tool(`job_${steps}`)]
      let left = steps
      const dying = Object.fromEntries(
        Object.entries(store).map(([name, member]) => [
          name,
          name === 'location'
            ? member
            : (...args) => (left-- > 0 ? member(...args) : Promise.reject(new Error('killed'))),
        ]),
      )
      finished = await publish(tools, { store: dying }).then(
        () => true,
        () => false,
      )
      const { body } = await cold()(SEARCH, QUERY)
      expect([before.snapshot, (await publish(tools)).snapshot]).toContain(body.snapshot)
      expect(body).not.toHaveProperty('degraded')
    }
  })

  it('ends at the newest catalog when a slow builder races a quick one', async () => {
    const { store, served } = await warm()
    const bucket = { tools: edition('old'), uploadedAt: new Date(Date.now() + SECOND) }
    const build = (download) => publishUpload({ store, model, download })
    let overtaken: Promise<unknown> | undefined
    await build(async () => {
      const read = { ...bucket }
      bucket.tools = edition('new')
      overtaken ??= build(async () => bucket)
      await overtaken
      return read
    })
    expect((await served()).tools[0].category).toBe('edition new')
  })

  it('runs a new model beside the old one, which a rolled-back deployment still finds', async () => {
    const { store, cold, first, served } = await warm()
    const embedder = {
      id: 'reversed',
      embed: async (texts, kind) =>
        (await model.embed(texts, kind)).map((vector) => vector.reverse()),
    }
    expect((await cold({ embedder })(SEARCH, QUERY)).body.error).toMatchObject({
      code: 'no_snapshot',
      message: expect.stringContaining('reversed'),
    })
    let latest: string | undefined
    for (let i = 0; i < 7; i++)
      latest = (await publishCatalog({ tools: edition(i), store, model: embedder })).snapshot
    expect((await cold({ embedder })(SEARCH, QUERY)).body).toMatchObject({
      snapshot: latest,
      match: 'strong',
    })
    expect([(await served()).snapshot, (await served(cold())).snapshot]).toEqual([
      first.snapshot,
      first.snapshot,
    ])
  })

  it('lets no scheduled build undo a rollback or a person’s build, until the next upload', async () => {
    const { publish, upload, served, cold, first, keyFor } = await warm()
    const admin = await keyFor({ role: 'admin' })
    const tick = () => new Promise((resolve) => setTimeout(() => resolve(new Date()), 5))
    const uploadedAt = await tick()
    await upload(edition('bad'), uploadedAt)
    await admin('POST /v1/snapshots/rollback', {})
    expect(await upload(edition('bad'), uploadedAt)).toMatchObject({ held: true })
    expect((await served()).snapshot).toBe(first.snapshot)

    await publish(edition('laptop'))
    expect(await upload(edition('bad'), uploadedAt)).toMatchObject({ held: true })
    const newModel = { model: { ...model, id: 'next' } }
    expect(await upload(edition('bad'), uploadedAt, newModel)).toMatchObject({ tools: 7 })
    expect((await served(cold({ embedder: newModel.model }))).tools[0].category).toBe(
      'edition laptop',
    )
    expect(await upload(edition('bad'), uploadedAt, newModel)).toMatchObject({ held: true })

    await upload(edition('fixed'), await tick())
    expect((await served()).tools[0].category).toBe('edition fixed')
  })

  it('never mixes two snapshots across 100 publishes', async () => {
    const { publish, served } = await warm({ tools: edition(0) })
    let publishing = true
    const searching = Array.from({ length: 3 }, async () => {
      const replies = []
      while (publishing) replies.push(await served())
      return replies
    })
    const editions = new Map()
    for (let i = 0; i <= 100; i++)
      editions.set((await publish(edition(i))).snapshot, `edition ${i}`)
    publishing = false
    const replies = (await Promise.all(searching)).flat()
    for (const { snapshot, tools } of replies)
      expect(new Set(tools.map(({ category }) => category))).toEqual(
        new Set([editions.get(snapshot)]),
      )
    expect(new Set(replies.map(({ snapshot }) => snapshot)).size).toBeGreaterThan(10)
    expect((await served()).tools[0].category).toBe('edition 100')
  })

  it('ranks by keywords while the model cannot run, and says so', async () => {
    const { cold, errors } = await warm()
    const ask = cold({
      embedder: { id: model.id, embed: () => Promise.reject(new Error('no runtime')) },
    })
    const { body } = await ask(SEARCH, QUERY)
    expect([body.match, body.degraded, namesOf(body)]).toEqual([
      'weak',
      ['model_unavailable'],
      ['billing__refund_payment'],
    ])
    expect(errors.at(-1).message).toContain('no runtime')
  })
})
