import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { request } from 'node:http'
import { basename, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { parse } from 'jsonc-parser'
import { afterAll, afterEach, beforeAll, expect, it, onTestFinished, vi } from 'vitest'
import { createKey, createUpstashStore, publishCatalog, revokeKey } from '../../src/index.js'
import { CHECK_EVERY_MS } from '../../src/state/follow.js'
import { serveOnLoopback } from '../deploy/loopback.js'
import { folderWith } from '../support/files.js'
import { describeWith } from '../support/optional.js'
import { startUpstash, type Upstash } from '../support/redis.js'
import { model, namesOf, OFFICE_TOOLS, searchOver, tool } from '../support/search.js'
import { buildWorker, startWorker, WRANGLER_FILE } from './workerd.js'

const PAYROLL = tool('run_payroll', 'Pay the salaries of all employees.', { scopes: ['hr'] })
const TOOLS = [...OFFICE_TOOLS, PAYROLL]
const RAIN = { query: 'will it rain in Oslo tomorrow' }

describeWith('redis-server', 'the Worker in workerd', () => {
  let upstash: Upstash
  let built: string

  beforeAll(async () => {
    upstash = await startUpstash()
    built = buildWorker(folderWith())
  })
  afterEach(() => upstash.fault(undefined))
  afterAll(() => upstash.close())

  async function run(variables, folder = built) {
    const worker = await startWorker(folder, variables)
    onTestFinished(worker.stop)
    async function post(path, credential, body) {
      const response = await fetch(`${worker.url}/v1/${path}`, {
        method: 'POST',
        headers: credential ? { authorization: `Bearer ${credential}` } : {},
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(20_000),
      })
      return { status: response.status, ...(await response.json()) }
    }
    return { ...worker, post, search: (...args) => post('search', ...args) }
  }

  /** A store of its own with a catalog and a key, and a Worker that has had no request. */
  async function deploy(variables = {}, folder = built) {
    const prefix = crypto.randomUUID()
    const store = createUpstashStore({ ...upstash, prefix })
    await publishCatalog({ tools: TOOLS, store, model })
    const { key } = await createKey(store)
    const secrets = { UPSTASH_REDIS_REST_URL: upstash.url, UPSTASH_REDIS_REST_TOKEN: upstash.token }
    return {
      store,
      key,
      ...(await run({ ...secrets, TOOLSIFT_PREFIX: prefix, ...variables }, folder)),
    }
  }

  it('is built where wrangler.jsonc looks for it', () => {
    const { main } = parse(readFileSync(WRANGLER_FILE, 'utf8'))
    expect(existsSync(join(built, basename(main)))).toBe(true)
  })

  it('gives a key the answer that the library gives, and refuses a request with none', async () => {
    const { search, key, log } = await deploy()
    const library = await searchOver(TOOLS, { encoder: 'table' })

    const reply = await search(key, RAIN)
    expect(reply).toEqual({ status: 200, ...(await library.search(RAIN)) })
    expect(namesOf(reply)[0]).toBe('weather__get_forecast')
    expect(await search(undefined, RAIN)).toMatchObject({ status: 401 })
    await vi.waitFor(() => expect(log()).toContain('weather__get_forecast'))
    expect(log()).not.toContain('Oslo')
  })

  it('hides a tool from a key that lacks its scope', async () => {
    const { search, post, key, store } = await deploy()
    const hr = await createKey(store, { scopes: ['hr'] })
    const wages = { query: 'pay the wages of the employees' }

    expect(namesOf(await search(hr.key, wages))[0]).toBe('run_payroll')
    expect(namesOf(await search(key, wages))).not.toContain('run_payroll')
    expect(await post('tools/load', key, { names: ['run_payroll'] })).toMatchObject({
      missing: ['run_payroll'],
    })
  })

  it('searches for an MCP client', async () => {
    const { url, key } = await deploy()
    const client = new Client({ name: 'test', version: '1' })
    const requestInit = { headers: { authorization: `Bearer ${key}` } }
    await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }))
    onTestFinished(() => client.close())
    const result = await client.callTool({ name: 'search_tools', arguments: RAIN })
    expect(JSON.stringify(result.content)).toContain('weather__get_forecast')
  })

  it('counts a limited key’s requests', async () => {
    const { search, store } = await deploy()
    const { key } = await createKey(store, { rateLimit: 1 })
    const statuses = []
    for (let i = 0; i < 3; i++) statuses.push((await search(key, RAIN)).status)
    expect(statuses[0]).toBe(200)
    expect(statuses).toContain(429)
  })

  it('takes scopes from a token of the configured issuer', async () => {
    const { publicKey, privateKey } = await generateKeyPair('RS256')
    const document = { keys: [await exportJWK(publicKey)], jwks_uri: '' }
    const issuer = await serveOnLoopback((_, response) => response.end(JSON.stringify(document)))
    onTestFinished(issuer.close)
    document.jwks_uri = `${issuer.url}/keys`
    const { search, url } = await deploy({
      TOOLSIFT_URL: 'https://tools.example.com',
      TOOLSIFT_JWT_ISSUER: issuer.url,
      TOOLSIFT_JWT_AUDIENCE: 'tools',
    })
    const tokenFor = (aud) =>
      new SignJWT({ toolsift_scopes: ['hr'], iss: issuer.url, aud })
        .setProtectedHeader({ alg: 'RS256' })
        .setExpirationTime('5m')
        .sign(privateKey)

    const token = await tokenFor('tools')
    const replies = await Promise.all([1, 2, 3].map(() => search(token, { query: 'salaries' })))
    for (const reply of replies) expect(namesOf(reply)[0]).toBe('run_payroll')
    const { resource } = await (
      await fetch(`${url}/.well-known/oauth-protected-resource/mcp`)
    ).json()
    expect(resource).toBe('https://tools.example.com/mcp')
    expect(await search(await tokenFor(resource), RAIN)).toMatchObject({ status: 200 })
    expect(await search(await tokenFor('another'), RAIN)).toMatchObject({ status: 401 })
  })

  it('applies the hooks that it was built with', async () => {
    const hooks = folderWith({
      'hooks.js': 'export const canAccess = (tool) => tool.source !== "weather"',
    })
    const project = folderWith()
    buildWorker(project, '--hooks', join(hooks, 'hooks.js'))
    // As after an upgrade, which must keep them.
    const folder = buildWorker(project)
    const { search, key } = await deploy({}, folder)
    const names = namesOf(await search(key, { query: ['weather forecast', 'send an email'] }))
    expect(names).toContain('mail__send_email')
    expect(names).not.toContain('weather__get_forecast')
  })

  it('answers many first requests from one download', async () => {
    const { search, key } = await deploy()
    upstash.commands.length = 0
    upstash.fault('slow', { delayMs: 100 })

    const replies = await Promise.all(Array.from({ length: 20 }, () => search(key, RAIN)))
    for (const reply of replies) expect(namesOf(reply)[0]).toBe('weather__get_forecast')
    expect(upstash.commands.filter(([, name]) => name.includes('snapshots/'))).toHaveLength(1)
  })

  it.each(['record', 'documents/', 'snapshots/'])(
    'goes on when the first request’s client leaves while it reads %s',
    async (part) => {
      const { search, key, url } = await deploy()
      upstash.commands.length = 0
      upstash.fault('slow', { delayMs: 300 })
      const headers = { authorization: `Bearer ${key}` }
      const first = request(`${url}/v1/search`, { method: 'POST', headers })
      const left = once(first.end(JSON.stringify(RAIN)), 'error')
      const isReading = () => upstash.commands.some(([, name]) => name.includes(part))
      await vi.waitUntil(isReading, { timeout: 10_000, interval: 5 })
      // workerd cancels a request on a reset, but not on an orderly close.
      first.socket.resetAndDestroy()
      await left

      expect(namesOf(await search(key, RAIN))[0]).toBe('weather__get_forecast')
    },
  )

  it('follows a new snapshot and a revoked key, though the download outlasts its request', async () => {
    const { search, key, store } = await deploy()
    const { key: leaked } = await createKey(store)
    const before = await search(leaked, RAIN)
    const tools = [...TOOLS, tool('book_flight', 'Book a flight.')]
    const { snapshot } = await publishCatalog({ tools, store, model })
    await revokeKey(store, leaked)
    await sleep(CHECK_EVERY_MS)

    await vi.waitFor(async () => expect((await search(leaked, RAIN)).status).toBe(401), 30_000)
    upstash.fault('slow')
    expect(await search(key, RAIN)).toMatchObject({
      snapshot: before.snapshot,
      degraded: expect.arrayContaining(['snapshot_stale']),
    })
    upstash.fault(undefined)
    const after = await search(key, { query: 'get me a plane ticket' })
    expect(after.snapshot).toBe(snapshot)
    expect(namesOf(after)[0]).toBe('book_flight')
  })

  it('names a secret that is not set', async () => {
    const { search } = await run({ UPSTASH_REDIS_REST_URL: upstash.url })
    const { status, error } = await search('tsk_any', RAIN)
    expect(status).toBe(503)
    expect(error.message).toContain('UPSTASH_REDIS_REST_TOKEN')
  })
})
