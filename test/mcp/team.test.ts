import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { describe, expect, it } from 'vitest'
import { createClient } from '../../src/agent/client.js'
import { createToolbox, remoteUpstream } from '../../src/agent/index.js'
import { eventually, toolsift } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { changingServer, scriptedServer, serveOnLoopback } from '../support/mcp.js'
import { startIssuer } from '../support/oauth.js'
import { describeWith } from '../support/optional.js'
import {
  auditIn,
  configOf,
  gateway,
  gatewayWithKeys,
  overHttp,
  signedIn,
  textOf,
} from './client.js'

const listed = (name, annotations) => ({
  name,
  description: `${name} the notes.`,
  inputSchema: { type: 'object', properties: { id: { type: 'integer' } } },
  annotations,
})
const TOOLS = [
  listed('read', { readOnlyHint: true }),
  listed('wipe', { destructiveHint: true }),
  listed('publish', { destructiveHint: false }),
]
const YES = () => ({ action: 'accept', content: { approve: true } })

async function team(grants, flags) {
  const server = changingServer(TOOLS)
  const config = configOf({
    sources: { notes: server.address },
    tools: { notes__publish: { approval: true } },
  })
  const started = await gatewayWithKeys(config, grants, flags)
  const clients = started.keys.map((apiKey) =>
    createClient({ url: new URL('/', started.url), apiKey }),
  )
  if (clients[0]) await eventually(async () => expect((await clients[0].status()).tools).toBe(3))
  return {
    ...started,
    server,
    config,
    clients,
    audit: () => auditIn(started.output.stdout.split('\n')),
  }
}

it('takes a confirmation at another replica, once', async () => {
  const { url, keys, config, store, server } = await team([{}])
  const urls = [url, (await gatewayWithKeys(config, [], [], { store })).url]
  const sent = []
  const inTurn = (_, init) => fetch(urls[sent.push(init) % 2], init)
  let asked = 0
  const host = await overHttp(url, {
    key: keys[0],
    revision: 2026,
    fetch: inTurn,
    elicit: () => YES(asked++),
  })
  expect((await host.call('notes__wipe', { id: 1 })).isError).toBeFalsy()
  const { signal, ...approved } = sent.at(-1)
  for (const replica of urls)
    expect(await (await fetch(replica, approved)).text()).toContain('input_required')
  expect([asked, server.calls().length]).toEqual([1, 1])
})

it('lets a key approve what its patterns cover, but no explicit approval by a wildcard', async () => {
  const { clients, keys, url, output, store } = await team([
    {},
    { approve: ['notes__*'] },
    { approve: ['notes__publish'] },
  ])
  const outcomes = (client) =>
    Promise.all(
      ['read', 'wipe', 'publish'].map((it) =>
        client.callTool({ name: `notes__${it}` }).then(
          () => 'ran',
          ({ code }) => code,
        ),
      ),
    )
  expect(await Promise.all(clients.map(outcomes))).toEqual([
    ['ran', 'approval_required', 'approval_required'],
    ['ran', 'ran', 'approval_required'],
    ['ran', 'approval_required', 'ran'],
  ])
  const [plain, granted] = await Promise.all(keys.map((key) => overHttp(url, { key })))
  expect((await granted.call('notes__wipe')).isError).toBeFalsy()
  expect(textOf(await plain.call('notes__wipe'))).toMatch(
    /^notes__wipe did not run[^/]*administrator[^/]*$/,
  )
  await eventually(() =>
    expect(output.stderr).toContain(`toolsift keys create --approve notes__wipe --store ${store}`),
  )
})

describe('POST /v1/tools/call', () => {
  it('runs a toolbox’s tools, each end user in a session of their own', async () => {
    const {
      clients: [client],
      server,
    } = await team([{ approve: ['*'] }])
    const upstream = await remoteUpstream(client)
    const pids = []
    for (const id of ['ann', 'bob', 'ann']) {
      const toolbox = await createToolbox({ search: client, upstream, caller: { id, scopes: [] } })
      const call = { id: 'c', name: 'notes__wipe', arguments: '{"id": 1234567890123456789}' }
      expect((await toolbox.run([call])).pending).toHaveLength(1)
      pids.push(
        JSON.parse((await toolbox.run([call], { approve: () => true })).answers[0].text).pid,
      )
    }
    expect(pids.map((it) => pids.indexOf(it))).toEqual([0, 1, 0])
    expect(server.calls()).toHaveLength(3)
  })

  it('runs nothing under a grant that the toolbox took for read-only', async () => {
    const {
      clients: [client],
      server,
    } = await team([{ approve: ['*'] }])
    const stale = {
      ...client,
      loadTools: async (...asked) =>
        JSON.parse(
          JSON.stringify(await client.loadTools(...asked)).replace(
            '"approval":true',
            '"approval":false',
          ),
        ),
    }
    const toolbox = await createToolbox({ search: stale, upstream: await remoteUpstream(client) })
    const { answers } = await toolbox.run([{ id: 'c', name: 'notes__wipe' }])
    expect([answers[0].text, server.calls()]).toEqual([
      expect.stringContaining('needs approval'),
      [],
    ])
  })

  it('ends and audits the calls in flight when it is stopped', async () => {
    const {
      clients: [client],
      child,
      server,
      audit,
    } = await team([{}])
    const calls = [1000, 60_000].map((waitMs) =>
      client.callTool({ name: 'notes__read', arguments: { waitMs } }),
    )
    const settled = Promise.allSettled(calls)
    await eventually(() => expect(server.calls()).toHaveLength(2))
    child.kill()
    await once(child, 'close')
    expect((await settled).map(({ status }) => status)).toEqual(['fulfilled', 'rejected'])
    expect(audit().map(({ outcome }) => outcome)).toEqual(['done', 'cancelled'])
  })

  it('names what is wrong with a request', async () => {
    const {
      clients: [client],
    } = await team([{}])
    const codeOf = (request) => client.callTool(request).catch(({ code }) => code)
    expect(await codeOf({ name: 'nothing' })).toBe('not_found')
    expect(await codeOf({ name: 'notes__read', arguments: { id: 'one' } })).toBe('invalid_request')
    expect(await codeOf({ name: 'notes__read', arguments: { id: 2 ** 60 } })).toBe(
      'invalid_request',
    )
    expect(await codeOf({ name: 'notes__read', id: 1 })).toBe('invalid_request')
  })

  it.each([
    ['a 503', (response) => response.writeHead(503).end()],
    ['a lost connection', (response) => response.destroy()],
    ['its own timeout', () => {}],
  ])('is not sent again by the client after %s', async (_, answer) => {
    let requests = 0
    const { url } = await serveOnLoopback((_, response) => answer(response, requests++))
    await expect(
      createClient({ url, callTimeoutMs: 1000 }).callTool({ name: 'pay' }),
    ).rejects.toThrow('may have taken effect')
    expect(requests).toBe(1)
  })

  it('times out beside the caller’s own signal, even after a garbage collection', async () => {
    setFlagsFromString('--expose-gc')
    const { url } = await serveOnLoopback(() => runInNewContext('gc')())
    const client = createClient({ url, callTimeoutMs: 1000 })
    await expect(
      client.callTool({ name: 'pay' }, undefined, new AbortController().signal),
    ).rejects.toThrow('may have taken effect')
  })
})

it.each([
  [[], {}, {}],
  [['--log-queries', '--log-arguments'], { query: 'wipe my notes' }, { arguments: { id: 7 } }],
])(
  'audits each search and call, with what users typed only under %j',
  async (flags, query, args) => {
    const { url, keys, clients, audit } = await team([{}, { approve: ['notes__wipe'] }], flags)
    const host = await overHttp(url, { key: keys[0], revision: 2026, elicit: YES })
    await host.search('wipe my notes')
    await host.call('notes__wipe', { id: 7 })
    await (await overHttp(url, { key: keys[0] })).callRead('notes__read', { id: 7 })
    await clients[1].callTool({ name: 'wipe', arguments: { id: 7 } })
    await eventually(() => expect(audit()).toHaveLength(5))

    const [asker, granted] = keys.map((key) => key.split('_')[1])
    const call = { action: 'call', keyId: asker, tool: 'notes__wipe', outcome: 'done', ...args }
    expect(audit()).toMatchObject([
      {
        action: 'search',
        keyId: asker,
        outcome: 'done',
        tools: expect.arrayContaining(['notes__wipe']),
        ...query,
      },
      { ...call, outcome: 'asked' },
      {
        ...call,
        approved: 'person',
        at: expect.stringMatching(/^\d{4}-/),
        timings: { total: expect.any(Number) },
      },
      { ...call, tool: 'notes__read', approved: 'not_needed' },
      { ...call, keyId: granted, approved: 'grant', route: '/v1/tools/call' },
    ])
    expect(/my notes|"id":7/.test(JSON.stringify(audit()))).toBe(flags.length > 0)
  },
)

describe('a host with only the URL', () => {
  async function withIssuer(settings) {
    const issuer = await startIssuer(settings)
    return {
      issuer,
      ...(await team(
        [],
        [
          '--jwt-issuer',
          issuer.url,
          '--jwt-scopes',
          'tools',
          '--origins',
          'https://app.example.com',
        ],
      )),
    }
  }

  it('signs in through the issuer', async () => {
    const { url, issuer, audit } = await withIssuer({ claims: { toolsift_approve: 'notes__wipe' } })
    const host = await signedIn(url)
    await host.indexed('notes__wipe')
    expect((await host.call('notes__wipe')).isError).toBeFalsy()
    await eventually(() =>
      expect(audit().at(-1)).toMatchObject({ keyId: 'ann', approved: 'grant' }),
    )
    expect(issuer.grants).toEqual(['authorization_code'])
  })

  it.each([
    ['for another audience', { audience: 'https://other.example.com/mcp' }],
    ['that has expired', { claims: {}, seconds: -60 }],
  ])('is refused with a token %s', async (_, settings) => {
    await expect(signedIn((await withIssuer(settings)).url)).rejects.toThrow()
  })

  it('finds the documents with no key, and is let in from a listed origin alone', async () => {
    const { url, issuer } = await withIssuer()
    for (const path of ['', '/mcp']) {
      const response = await fetch(new URL(`/.well-known/oauth-protected-resource${path}`, url))
      expect(await response.json()).toMatchObject({
        resource: url,
        authorization_servers: [issuer.url],
      })
    }
    const from = (origin, method) => fetch(url, { method, headers: { origin } })
    expect(
      (await from('https://app.example.com', 'OPTIONS')).headers.get('access-control-allow-origin'),
    ).toBe('https://app.example.com')
    expect(
      (await from('https://app.example.com', 'POST')).headers.get('www-authenticate'),
    ).toContain('resource_metadata=')
    expect((await from('https://evil.example.com', 'POST')).status).toBe(403)
  })
})

describe('what the model reads', () => {
  const $defs = {
    used: { $ref: '#/$defs/inner' },
    inner: { type: 'string' },
    spare: { $ref: '#/$defs/spare' },
  }
  const server = (tools) =>
    scriptedServer(`() => ({ tools: ${JSON.stringify(tools)} })`, {
      hello: { instructions: `Use the key key-4711-key. ${'And so on. '.repeat(400)}` },
    }).address
  const sources = () => ({
    mail: {
      ...server([
        {
          name: 'search',
          description: 'Find an email.',
          inputSchema: { type: 'object', properties: { to: { $ref: '#/$defs/used' } }, $defs },
        },
      ]),
      env: { API_KEY: 'key-4711-key' },
    },
    drive: server([
      { name: 'search', description: 'Find a file.' },
      { name: 'purge', description: 'Empty the bin.', scopes: ['admin'] },
    ]),
    wiki: { command: 'no-such-program' },
    payroll: { command: 'no-such-program', scopes: ['hr'] },
  })

  it('has a server’s instructions once, and only if it sees all of the server’s tools', async () => {
    const host = await gateway(configOf({ sources: sources() }))
    await host.indexed('mail__search', 'drive__search')
    const { note, tools } = await host.search('find an email')
    expect(note).toMatch(/The server "mail" gives these instructions.*Use the key \[API_KEY\]/)
    expect(note.length).toBeLessThan(2500)
    expect(Object.keys(tools[0].inputSchema.$defs)).toEqual(['used', 'inner'])
    for (const query of ['find an email', 'find a file'])
      expect((await host.search(query)).note ?? '').not.toContain('instructions')
  })

  it('can keep to a source, and is told of ambiguous names and of sources that are down', async () => {
    const { url, keys } = await gatewayWithKeys(configOf({ sources: sources() }), [
      {},
      { role: 'admin' },
    ])
    const [user, admin] = await Promise.all(keys.map((key) => overHttp(url, { key })))
    await user.indexed('mail__search', 'drive__search')
    expect(
      (await user.search('find an email', { source: 'Drive' })).tools.map(({ name }) => name),
    ).toEqual(['drive__search'])
    expect(textOf(await user.use('search_tools', { query: 'pay', source: 'payroll' }))).toMatch(
      /one of drive, mail, wiki, or/,
    )
    for (const text of [textOf(await user.call('search')), (await user.load('search')).note])
      expect(text).toContain('drive__search, mail__search')

    const { note } = await user.search('edit the wiki page', { source: 'wiki' })
    expect(note).toMatch(
      /^The source "wiki" is down, so its tools are missing\. No tool fits these words\. Try once more/,
    )
    expect(textOf(await user.call('wiki__edit'))).toBe(
      'The source "wiki" is down, so its tools are missing.',
    )
    expect((await admin.search('edit the wiki page')).note).toContain('no-such-program')
    expect(JSON.stringify(await admin.search('run the payroll'))).not.toContain('"payroll')
  })
})

it('has init say which tools will ask', async () => {
  const cwd = folderWith({ 'mcp.json': { mcpServers: { notes: changingServer(TOOLS).address } } })
  expect((await toolsift(['init', '--from', 'mcp.json'], { cwd })).stderr).toContain(
    'confirm each call of: notes__wipe.',
  )
})

describeWith('mcp-python', 'the Python sample', () => {
  it('finds a tool and runs it', async () => {
    const { url, keys, server } = await team([{}])
    const sample = join(import.meta.dirname, '../../examples/python/find_and_run.py')
    const env = { ...process.env, TOOLSIFT_API_KEY: keys[0] }
    const { stdout } = await promisify(execFile)(
      'mcp-python',
      [sample, url, 'read the notes', '{"id": 7}'],
      { env },
    )
    expect(stdout).toMatch(/notes__read.*"pid"/s)
    expect(server.calls()).toHaveLength(1)
  })
})
