// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs write variables this way
import { once } from 'node:events'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, it, onTestFinished } from 'vitest'
import { filesIn } from '../deploy/folder.js'
import { configOf, gateway, gatewayWithKeys, overHttp, textOf } from '../mcp/client.js'
import { eventually, start, toolsift } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { serveOnLoopback } from '../support/mcp.js'
import { browse, protectedServer, ROBOT, startIssuer } from '../support/oauth.js'

async function setUp({ oauth, ...settings } = {}) {
  const issuer = await startIssuer({ format: 'opaque', ...settings })
  const server = await protectedServer(issuer)
  const config = configOf({ sources: { notes: { url: server.url, oauth } } })
  const options = { cwd: dirname(config), env: { XDG_CONFIG_HOME: folderWith() } }
  /** `change` may tamper with the callback. */
  async function login(change = () => {}) {
    const { child, output } = start(['login', 'notes', '--no-browser'], options)
    onTestFinished(() => child.kill())
    const ended = once(child, 'close')
    const page = await eventually(() => {
      expect(output.stderr).toMatch(/^(http|error)/m)
      return output.stderr.match(/^http\S+/m)?.[0]
    })
    if (page) {
      const callback = await browse(page)
      await change(callback)
      await fetch(callback)
    }
    return { code: (await ended)[0], ...output }
  }
  async function host(more) {
    const { callRead, ...rest } = await gateway(config, { env: options.env, ...more })
    return { ...rest, whoami: async () => textOf(await callRead('notes__whoami')) }
  }
  const logins = join(options.env.XDG_CONFIG_HOME, 'toolsift/logins')
  return { issuer, server, config, options, login, host, logins }
}

describe('toolsift login', () => {
  it('mends a gateway that has asked for it, and its tokens go nowhere else', async () => {
    const { login, host, logins, options } = await setUp()
    const store = folderWith()
    const running = await host({ store })
    await eventually(async () =>
      expect((await running.search('who am I')).note).toContain('run `toolsift login notes`'),
    )
    expect((await toolsift(['pull'], options)).stderr).toContain('run `toolsift login notes`')

    const printed = await login()
    expect(printed).toMatchObject({ code: 0, stdout: expect.stringContaining('Signed in') })
    await running.indexed('notes__whoami')
    expect(await running.whoami()).toBe('ann with Bearer [token]')

    const [file] = filesIn(logins)
    expect([logins, file].map((it) => statSync(it).mode & 0o777)).toEqual([0o700, 0o600])
    const { access_token, refresh_token } = JSON.parse(readFileSync(file, 'utf8')).tokens
    expect((await toolsift(['pull'], options)).code).toBe(0)
    const written = [store, options.cwd]
      .flatMap((it) => filesIn(it))
      .map((it) => readFileSync(it, 'latin1'))
    for (const token of [access_token, refresh_token])
      expect([...written, printed.stdout, printed.stderr].join()).not.toContain(token)
  })

  it('renews an expired token once among several processes, as refresh tokens rotate', async () => {
    const { issuer, login, host } = await setUp()
    await login()
    const hosts = await Promise.all([host(), host(), host()])
    for (const it of hosts) await it.indexed('notes__whoami')
    const allWork = async () =>
      expect(new Set(await Promise.all(hosts.map((it) => it.whoami())))).toEqual(
        new Set(['ann with Bearer [token]']),
      )

    issuer.settings.seconds = 3
    await issuer.revokeAccess()
    await hosts[0].whoami()
    issuer.settings.seconds = 600
    await setTimeout(3100)
    await allWork()
    expect(issuer.grants).toEqual(['authorization_code', 'refresh_token', 'refresh_token'])
    await issuer.revokeAccess()
    await allWork()
  })

  it.each([
    ['revoked', ({ issuer }) => issuer.revokeGrants().then(issuer.revokeAccess)],
    [
      'ended by logout',
      async ({ options }) =>
        expect((await toolsift(['logout', 'notes'], options)).stdout).toBe(
          'Signed out of "notes".\n',
        ),
    ],
  ])('is asked for again once the login is %s', async (_, end) => {
    const world = await setUp()
    await world.login()
    const running = await world.host()
    await running.indexed('notes__whoami')
    await end(world)
    expect(await running.whoami()).toContain('run `toolsift login notes`')
    expect(readdirSync(world.logins)).toEqual([])
  })

  it('saves a renewed token though it is stopped meanwhile', async () => {
    const { issuer, login, options } = await setUp()
    await login()
    await issuer.revokeAccess()
    const { child } = start(['pull'], options)
    issuer.settings.beforeReply = () => child.kill('SIGINT') && setTimeout(300)
    await once(child, 'close')
    issuer.settings.beforeReply = undefined
    expect([child.signalCode, (await toolsift(['pull'], options)).code]).toEqual(['SIGINT', 0])
  })

  it('shows callers with keys nothing that it listed, and serves no other source', async () => {
    const { login, host, config, server, options } = await setUp()
    await login()
    const store = folderWith()
    await (await host({ store })).indexed('notes__whoami')
    const { url, keys } = await gatewayWithKeys(config, [{}], [], { ...options, store })
    const caller = await overHttp(url, { key: keys[0] })
    await eventually(async () =>
      expect(await caller.search('who am I')).toMatchObject({
        tools: [],
        note: expect.stringContaining('is down'),
      }),
    )
    const twin = configOf({ sources: { team: { url: server.url, oauth: { shareLogin: true } } } })
    expect((await toolsift(['pull', '--config', twin], options)).stderr).toContain(
      'toolsift login team',
    )
  })

  it('turns away a callback with another state, and goes on waiting', async () => {
    const { login } = await setUp()
    const { code } = await login(async (callback) => {
      const forged = new URL(callback)
      forged.searchParams.set('state', 'guess')
      forged.searchParams.set('code', 'another')
      expect((await fetch(forged)).status).toBe(400)
    })
    expect(code).toBe(0)
  })

  it.each([
    ['is refused', { refuses: true }, undefined, 'access_denied'],
    [
      'comes back from another issuer',
      {},
      (url) => url.searchParams.set('iss', 'http://127.0.0.1:9'),
      'ssuer',
    ],
    [
      'is not at the config’s issuer',
      { oauth: { issuer: 'http://127.0.0.1:9' } },
      undefined,
      'the config has',
    ],
  ])('saves nothing if the sign-in %s', async (_, settings, change, fault) => {
    const { login, options } = await setUp(settings)
    expect(await login(change)).toMatchObject({ code: 1, stderr: expect.stringContaining(fault) })
    expect(filesIn(options.env.XDG_CONFIG_HOME)).toEqual([])
  })

  it('sends the token to no other URL, and says so if it is for another audience', async () => {
    const { login, options } = await setUp({ audience: 'https://other.example.com' })
    await login()
    expect((await toolsift(['pull'], options)).stderr).toContain('HTTP 401')
    const sent = []
    const { url } = await serveOnLoopback((request, response) => {
      sent.push(request.headers.authorization)
      response.writeHead(401).end()
    })
    await toolsift(['pull', '--config', configOf({ sources: { notes: { url } } })], options)
    expect(new Set(sent)).toEqual(new Set([undefined]))
  })

  it.each([
    [undefined, /is down/],
    [{ shareLogin: true }, /^ann with/],
  ])('is lent to callers with keys only if the source says so: %j', async (oauth, reply) => {
    const { login, config, options } = await setUp({ oauth })
    await login()
    await toolsift(['pull'], options)
    const { url, keys } = await gatewayWithKeys(config, [{}], [], options)
    const caller = await overHttp(url, { key: keys[0] })
    await caller.indexed('notes__whoami')
    expect(textOf(await caller.callRead('notes__whoami'))).toMatch(reply)
  })
})

it('signs in with client credentials to an MCP server and an API, and again when refused', async () => {
  const issuer = await startIssuer({ format: 'opaque' })
  const api = await serveOnLoopback(async (request, response) => {
    response.writeHead((await issuer.tokenIn(request, api.url)) ? 200 : 401).end('pong')
  })
  const oauth = {
    grant: 'client_credentials',
    ...ROBOT,
    clientSecret: '${SECRET}',
    issuer: issuer.url,
    scope: 'tools',
  }
  const sources = {
    notes: { url: (await protectedServer(issuer)).url, oauth },
    api: { path: 'api.json', baseUrl: api.url, oauth: { ...oauth, resource: api.url } },
  }
  const spec = { openapi: '3.1.0', paths: { '/ping': { get: { operationId: 'ping' } } } }
  const host = await gateway(configOf({ sources }, { 'api.json': spec }), {
    env: { SECRET: ROBOT.clientSecret },
  })
  await host.indexed('notes__whoami')
  for (let round = 0; round < 2; round++) {
    expect(textOf(await host.callRead('notes__whoami'))).toBe('robot with Bearer [token]')
    expect(textOf(await host.callRead('api__ping'))).toBe('pong')
    await issuer.revokeAccess()
  }
})
