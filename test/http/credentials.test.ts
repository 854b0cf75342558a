import { once } from 'node:events'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose'
import { afterAll, describe, expect, it } from 'vitest'
import { revokeKey } from '../../src/index.js'
import { clientOf, deployment, SECOND } from '../support/api.js'
import { OFFICE_TOOLS, tool } from '../support/search.js'

const tools = [
  ...OFFICE_TOOLS,
  tool('wire_money', 'Send a bank transfer.', { scopes: ['finance'] }),
]

describe('API keys', () => {
  it('are needed on every route but health and the API’s description', async () => {
    const { app } = await deployment()
    for (const key of [undefined, 'tsk_00_00', 'something-else']) {
      for (const route of [
        'POST /v1/search',
        'GET /v1/tools',
        'GET /v1/status',
        'GET /v1/profiles',
        'POST /mcp',
      ]) {
        const { status, headers } = await clientOf(app, key)(route)
        expect([route, status, headers.get('www-authenticate')]).toEqual([route, 401, 'Bearer'])
      }
    }
    expect((await clientOf(app)('GET /healthz')).status).toBe(200)
  })

  it('are stored only as hashes', async () => {
    const { store, keyFor } = await deployment()
    const { key, id } = await keyFor()
    const [document] = await store.list('documents/')
    const stored = new TextDecoder().decode(await store.get(document))
    expect(stored).toContain(id)
    expect(stored).not.toContain(key.split('_')[2])
  })

  it('stop working within 10 s of being revoked', async () => {
    const { store, keyFor, pass } = await deployment()
    const [revoked, other] = [await keyFor(), await keyFor()]
    expect((await revoked('GET /v1/status')).status).toBe(200)
    await revokeKey(store, revoked.id)
    pass(10 * SECOND)
    expect([
      (await revoked('GET /v1/status')).status,
      (await other('GET /v1/status')).status,
    ]).toEqual([401, 200])
  })

  it('are all refused when their list has changed and cannot be had', async () => {
    const { store, keyFor, pass } = await deployment()
    const caller = await keyFor()
    await caller('GET /v1/status')
    await revokeKey(store, caller.id)
    for (const key of await store.list('documents/')) await store.remove(key)
    pass(10 * SECOND)
    expect((await caller('GET /v1/status')).body.error.code).toBe('store_damaged')
  })

  it('made at the same time are all kept', async () => {
    const { keyFor } = await deployment()
    const callers = await Promise.all(Array.from({ length: 12 }, () => keyFor()))
    for (const caller of callers) expect((await caller('GET /v1/status')).status).toBe(200)
  })

  it.each([
    ['search', 403, 403],
    ['feedback', 200, 403],
    ['admin', 200, 200],
  ])(
    'with the %s role get %i for feedback and %i for administration',
    async (role, feedback, admin) => {
      const caller = await (await deployment()).keyFor({ role })
      expect(
        (await caller('POST /v1/feedback', { query: 'money back', tool: 'refund_payment' })).status,
      ).toBe(feedback)
      for (const route of [
        'GET /v1/snapshots',
        'GET /v1/lint',
        'GET /v1/feedback',
        'DELETE /v1/feedback',
      ])
        expect((await caller(route)).status).toBe(admin)
      expect((await caller('POST /v1/why', { query: 'a', tool: 'send_email' })).status).toBe(admin)
    },
  )

  it('share a rate limit across instances, minute by minute', async () => {
    const { keyFor, instance, pass } = await deployment()
    const here = await keyFor({ rateLimit: 3 })
    const there = clientOf(instance(), here.key)
    const replies = []
    for (const caller of [here, there, here, there]) replies.push(await caller('GET /v1/status'))
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 429])
    expect(replies[3].headers.get('retry-after')).toBe('50')
    pass(50 * SECOND)
    expect((await there('GET /v1/status')).status).toBe(200)
  })
})

describe('the keyless local caller', () => {
  it.each([
    [[], 7, 403],
    [['finance'], 8, 200],
  ])(
    'with the scopes %j sees %i tools, and gets %i for administration',
    async (scopes, count, status) => {
      const local = clientOf((await deployment({ tools, keyless: { scopes } })).app)
      expect([
        (await local('GET /v1/status')).body.tools,
        (await local('GET /v1/snapshots')).status,
      ]).toEqual([count, status])
    },
  )
})

describe('tokens', async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  const issuerApp = new Hono()
    .get('/.well-known/openid-configuration', (c) => c.json({ jwks_uri: `${issuer}/keys` }))
    .get('/keys', async (c) => c.json({ keys: [await exportJWK(publicKey)] }))
  const server = serve({ fetch: issuerApp.fetch, hostname: '127.0.0.1', port: 0 })
  await once(server, 'listening')
  afterAll(() => server.close())
  const issuer = `http://127.0.0.1:${server.address().port}`

  const { app, instance } = await deployment({ tools, jwt: { issuer, audience: 'toolsift' } })
  const valid = {
    iss: issuer,
    aud: 'toolsift',
    sub: 'agent',
    exp: Math.floor(Date.now() / 1000) + 3600,
  }
  const sign = (claims, key = privateKey, alg = 'ES256') =>
    new SignJWT({ ...valid, ...claims }).setProtectedHeader({ alg }).sign(key)

  it('carry a role, scopes and a profile', async () => {
    const toolsSeen = async (claims) =>
      (await clientOf(app, await sign(claims))('GET /v1/status')).body.tools
    expect(await toolsSeen({})).toBe(7)
    expect(await toolsSeen({ toolsift_scopes: ['finance'] })).toBe(8)
    expect(await toolsSeen({ toolsift_scopes: 'read finance' })).toBe(8)
    expect(await toolsSeen({ toolsift_profile: 'gone' })).toBe(0)
    expect(
      (await clientOf(app, await sign({ toolsift_role: 'admin' }))('GET /v1/snapshots')).status,
    ).toBe(200)
    expect((await clientOf(app, await sign({}))('GET /v1/snapshots')).status).toBe(403)
  })

  it.each([
    ['another audience', () => sign({ aud: 'other' })],
    ['another issuer', () => sign({ iss: `${issuer}/other` })],
    ['a past expiry', () => sign({ exp: 1000 })],
    ['no expiry', () => sign({ exp: undefined })],
    ['an unknown role', () => sign({ toolsift_role: 'root' })],
    ['another key', async () => sign({}, (await generateKeyPair('ES256')).privateKey)],
    ['a shared secret', () => sign({}, new Uint8Array(32), 'HS256')],
    ['no signature', () => new UnsecuredJWT(valid).encode()],
  ])('are refused with %s', async (_, make) => {
    expect((await clientOf(app, await make())('GET /v1/status')).status).toBe(401)
  })

  it('get a 503, not a 401, while the issuer’s keys cannot be had', async () => {
    const cut = instance({ jwt: { issuer, audience: 'toolsift', jwksUri: `${issuer}/missing` } })
    expect(await clientOf(cut, await sign({}))('GET /v1/status')).toMatchObject({
      status: 503,
      body: { error: { code: 'issuer_unavailable' } },
    })
  })
})
