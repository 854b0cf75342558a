import { expect, it } from 'vitest'
import { createMemoryStore } from '../../src/index.js'
import { createQueryEncoder, sharedVectorsIn } from '../../src/search/query-encoder.js'
import { watchedModel } from '../support/search.js'

const MINUTE = 60_000

function setUp(options = {}) {
  const model = watchedModel()
  const world = { time: 0, broken: false }
  const embed = (texts, kind) =>
    world.broken ? Promise.reject(new Error('out of memory')) : model.embed(texts, kind)
  return {
    world,
    texts: model.texts,
    ...createQueryEncoder({ id: model.id, embed }, { now: () => world.time, ...options }),
  }
}

it('embeds a text once, for requests that miss together and for later ones', async () => {
  const { encode, texts } = setUp()
  const [[a], [b, , c]] = await Promise.all([
    encode(['send mail']),
    encode(['send mail', 'other', 'send mail']),
  ])
  expect([b, c, ...(await encode(['send mail']))]).toEqual([a, a, a])
  expect(texts).toEqual(['send mail', 'other'])
})

it('embeds again after 30 minutes', async () => {
  const { encode, texts, world } = setUp()
  await encode(['send mail'])
  world.time = 31 * MINUTE
  await encode(['send mail'])
  expect(texts).toHaveLength(2)
})

it('serves an expired vector for 4 hours while the model fails, and keeps no failure', async () => {
  const { encode, world } = setUp()
  const vectors = await encode(['send mail'])
  Object.assign(world, { time: 239 * MINUTE, broken: true })
  expect(await encode(['send mail'])).toEqual(vectors)
  world.time = 241 * MINUTE
  await expect(encode(['send mail'])).rejects.toThrow('out of memory')
  world.broken = false
  expect(await encode(['send mail'])).toEqual(vectors)
})

it('shares vectors through the store by hash, and passes over a damaged one', async () => {
  const store = createMemoryStore()
  const keys = []
  const put = (key, ...rest) => keys.push(key) && store.put(key, ...rest)
  const instance = () => setUp({ shared: sharedVectorsIn({ ...store, put }) })
  const vectors = await instance().encode(['send mail'])
  expect(keys).toEqual([expect.stringMatching(/^queries\/[0-9a-f]{32}$/)])

  const second = instance()
  expect([await second.encode(['send mail']), second.texts]).toEqual([vectors, []])

  await store.put(keys[0], new Uint8Array(1536).fill(7))
  expect(await instance().encode(['send mail'])).toEqual(vectors)
})
