import { expect, it } from 'vitest'
import { createToolSearch } from '../../src/index.js'
import { readUsage } from '../../src/state/feedback.js'
import { rollback } from '../../src/state/pointers.js'
import { deployment, SECOND } from '../support/api.js'
import { model, namesOf, OFFICE_TOOLS } from '../support/search.js'

const query = 'make the shopper whole'
const USES = ['make the buyer whole again', 'the shopper wants to be made whole', 'make them whole']

async function setUp() {
  const world = await deployment()
  const admin = await world.keyFor({ role: 'admin' })
  const rebuild = async () => {
    const report = await world.publish(OFFICE_TOOLS)
    world.pass(10 * SECOND)
    return report
  }
  const meaningOf = async (text, tool = 'refund_payment') =>
    (await admin('POST /v1/why', { query: text, tool })).body.queries[0].explain.meaning
  const report = (text, tool = 'refund_payment') =>
    admin('POST /v1/feedback', { query: text, tool })
  return { ...world, admin, rebuild, meaningOf, report }
}

it('moves a tool toward its queries at the next build, and back once it is reset', async () => {
  const { admin, rebuild, meaningOf, report, first } = await setUp()
  const before = await meaningOf(query)
  for (const text of USES) expect((await report(text)).body).toEqual({ recorded: true })
  expect(await meaningOf(query)).toBe(before)
  expect((await rebuild()).embedded).toBe(0)
  expect(await meaningOf(query)).toBeGreaterThan(before + 0.1)
  expect((await admin('GET /v1/feedback')).body.tools).toEqual([
    { name: 'billing__refund_payment', reports: 3, counted: 3 },
  ])

  await admin('DELETE /v1/feedback/billing__refund_payment')
  expect((await rebuild()).snapshot).toBe(first.snapshot)
})

it('outlives a rollback, belongs to one model, and holds no query text', async () => {
  const { store, rebuild, report } = await setUp()
  await report(query)
  const learnt = await rebuild()
  await rollback(store, model.id)
  expect((await rebuild()).snapshot).toBe(learnt.snapshot)
  expect(await readUsage(store, 'another-model')).toEqual([])
  expect(JSON.stringify(await readUsage(store))).not.toContain('shopper')
})

it('loses none of many reports made at once', async () => {
  const { admin, report } = await setUp()
  await Promise.all(Array.from({ length: 20 }, () => report(query)))
  expect((await admin('GET /v1/feedback')).body.tools[0].reports).toBe(20)
})

it('bounds what one caller’s false reports can do', async () => {
  const { admin, store, rebuild, report } = await setUp()
  for (let i = 0; i < 200; i++) await report('send an email to the team', 'get_forecast')
  await rebuild()
  expect((await admin('GET /v1/feedback')).body.tools[0]).toMatchObject({
    reports: 200,
    counted: 25,
  })
  const search = await createToolSearch({ store, model })
  expect(namesOf(await search.search('will it rain tomorrow'))[0]).toBe('weather__get_forecast')
  expect(namesOf(await search.search('send an email to the team'))[0]).toBe('mail__send_email')
})

it('learns nothing from a query that is only a name', async () => {
  expect((await (await setUp()).report('refund_payment')).body).toEqual({ recorded: false })
})

it('builds without feedback that is damaged, and says so', async () => {
  const { store, rebuild, report, first } = await setUp()
  await report(query)
  await store.put((await store.list('feedback/'))[0], new Uint8Array(3))
  expect(await rebuild()).toMatchObject({
    snapshot: first.snapshot,
    warnings: [expect.stringContaining('damaged')],
  })
})
