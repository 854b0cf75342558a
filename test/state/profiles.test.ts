import { expect, it } from 'vitest'
import { clientOf, deployment, SECOND } from '../support/api.js'
import { OFFICE_TOOLS } from '../support/search.js'

async function setUp() {
  const world = await deployment({ config: { profiles: { fixed: { include: ['weather__*'] } } } })
  const admin = await world.keyFor({ role: 'admin' })
  const made = await admin('PUT /v1/profiles/mail', { include: [{ source: 'mail' }] })
  return { ...world, admin, made, current: { 'if-match': made.headers.get('etag') } }
}

it('applies a new profile at once here, within 10 s elsewhere, and across builds', async () => {
  const { admin, made, current, keyFor, instance, pass, publish } = await setUp()
  expect(made.status).toBe(201)
  const elsewhere = clientOf(instance(), (await keyFor({ profile: 'mail' })).key)
  expect((await elsewhere('GET /v1/status')).body.tools).toBe(2)

  await admin('PUT /v1/profiles/mail', { include: ['*send*'] }, current)
  expect((await admin('GET /v1/tools?profile=mail')).body.total).toBe(1)
  await publish(OFFICE_TOOLS.slice(0, 4))
  pass(10 * SECOND)
  expect((await elsewhere('GET /v1/status')).body.tools).toBe(1)
})

it('lets one of two edits from the same revision win, and tells the other', async () => {
  const { admin, current } = await setUp()
  const replies = await Promise.all(
    ['a*', 'b*'].map((pattern) => admin('PUT /v1/profiles/mail', { include: [pattern] }, current)),
  )
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409])
  expect((await admin('GET /v1/profiles/mail')).body).toEqual(
    replies.find(({ status }) => status === 200).body,
  )
  expect((await admin('DELETE /v1/profiles/mail', undefined, current)).status).toBe(409)
})

it('leaves a key with nothing once its profile is deleted', async () => {
  const { admin, current, keyFor } = await setUp()
  const member = await keyFor({ profile: 'mail' })
  expect((await admin('DELETE /v1/profiles/mail', undefined, current)).status).toBe(200)
  expect((await member('GET /v1/status')).body.tools).toBe(0)
})

it.each([
  ['an overwrite with no revision', 'mail', {}, 409, 'If-Match'],
  ['an edit of the config’s profile', 'fixed', {}, 409, 'config'],
  ['an unknown key', 'other', { exlude: ['*'] }, 400, 'exlude'],
  ['an odd name', '%3Cb%3E', {}, 400, 'name'],
])('refuses %s', async (_, name, profile, status, message) => {
  const reply = await (await setUp()).admin(`PUT /v1/profiles/${name}`, profile)
  expect([reply.status, reply.body.error.message]).toEqual([
    status,
    expect.stringContaining(message),
  ])
})

it('shows others only the names', async () => {
  const caller = await (await setUp()).keyFor()
  expect((await caller('GET /v1/profiles')).body).toEqual({
    profiles: [{ name: 'fixed' }, { name: 'mail' }],
  })
  expect((await caller('PUT /v1/profiles/mine', {})).status).toBe(403)
})
