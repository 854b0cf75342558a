// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs write variables this way
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, it, onTestFinished } from 'vitest'
import { createClient } from '../../src/agent/client.js'
import { createUpstashStore, publishCatalog } from '../../src/index.js'
import { synth } from '../infra/synth.js'
import { auditIn, overHttp, signedIn, textOf } from '../mcp/client.js'
import { eventually, toolsift } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import { serveOnLoopback } from '../support/mcp.js'
import { protectedServer, ROBOT, startIssuer } from '../support/oauth.js'
import { describeWith } from '../support/optional.js'
import { startUpstash } from '../support/redis.js'
import { model } from '../support/search.js'
import { openDeployment } from './deployment.js'
import { gatewayEvent } from './lambda.js'
import { startMoto } from './moto.js'

const operation = (operationId, summary) => ({ get: { operationId, summary } })
const SPEC = {
  openapi: '3.1.0',
  paths: {
    '/orders': operation('list_orders', 'List the shop’s orders.'),
    '/slow': operation('wait', 'Take a long time.'),
  },
}

/** A stack with `run`, behind a stand-in for API Gateway that sends each call to the next of two instances. */
async function deploy() {
  const [moto, upstash, team, partner] = await Promise.all([
    startMoto(),
    startUpstash(),
    startIssuer({ claims: { toolsift_run: true } }),
    startIssuer({ format: 'opaque' }),
  ])
  const notes = await protectedServer(partner)
  const shop = await serveOnLoopback(
    ({ url, headers }, response) =>
      url === '/orders' &&
      response.end(headers['x-key'] === 'shop-key-4711' ? 'two orders' : 'who?'),
  )
  const sources = {
    notes: {
      url: notes.url,
      oauth: {
        grant: 'client_credentials',
        ...ROBOT,
        clientSecret: '${SECRET}',
        issuer: partner.url,
        scope: 'tools',
      },
    },
    shop: { path: 'shop.json', baseUrl: shop.url, headers: { 'x-key': '${SHOP_KEY}' } },
    paper: { path: 'paper.json' },
  }
  const project = folderWith({
    'toolsift.yaml': { sources },
    'shop.json': SPEC,
    'paper.json': [{ name: 'print_orders', description: 'List the shop’s orders on paper.' }],
  })

  let turn = 0
  const api = await serveOnLoopback(async (request, response) => {
    const instance = deployment.callPaths.includes(request.url) ? calls[turn++ % 2] : search
    const event = {
      ...gatewayEvent(request.method, request.url, { headers: request.headers }),
      body: (await text(request)) || undefined,
    }
    const { statusCode, headers, body, isBase64Encoded } = await instance.invoke(event)
    // API Gateway is reported to rename this header, so the documents must do alone.
    response
      .writeHead(statusCode, { ...headers, 'www-authenticate': [] })
      .end(Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8'))
  })
  const { outdir } = synth({
    catalog: undefined,
    config: join(project, 'toolsift.yaml'),
    run: true,
    jwt: { issuer: team.url, scopes: ['tools'] },
  })
  const deployment = await openDeployment(outdir, 'Tools', moto, api.url)
  await moto.createStack('Tools', deployment.outputs)
  await moto.putParameter(
    '/toolsift/upstash',
    JSON.stringify({ url: upstash.url, token: upstash.token }),
  )
  await moto.putParameter('/toolsift/Tools/variables/SECRET', ROBOT.clientSecret)
  await moto.putParameter('/toolsift/Tools/variables/SHOP_KEY', 'shop-key-4711')
  const builder = await deployment.start('Builder')
  onTestFinished(() => Promise.all([builder.stop(), moto.close(), upstash.close()]))
  expect(await deployment.notify(builder, 'Create')).toMatchObject({ Status: 'SUCCESS' })

  const cli = async (...args) =>
    (await toolsift([...args, '--stack', 'Tools'], { cwd: project, env: moto.env })).stdout.trim()
  const keys = {
    plain: await cli('keys', 'create'),
    run: await cli('keys', 'create', '--run', '--approve', 'notes__*'),
  }
  const [search, ...calls] = await Promise.all(['Search', 'Call', 'Call'].map(deployment.start))
  onTestFinished(() => Promise.all([search, ...calls].map((it) => it.stop())))
  const store = createUpstashStore({ url: upstash.url, token: upstash.token, prefix: 'Tools' })
  return { url: api.url, keys, calls, notes, project, sources, store, cli }
}

function story() {
  it('signs a host in, finds tools and runs them, across instances and under the uploaded config', async () => {
    const { url, keys, calls, notes, project, sources, store, cli } = await deploy()
    const questions = []
    const elicit = ({ message }) => ({
      action: 'accept',
      content: { approve: questions.push(message) > 0 },
    })
    const host = await signedIn(`${url}/mcp`, { revision: 2026, elicit })

    expect((await host.search('list the orders')).tools.map(({ name }) => name)).toEqual(
      expect.not.arrayContaining(['paper__print_orders']),
    )
    expect(textOf(await host.callRead('shop__list_orders'))).toBe('two orders')
    expect(await host.search('erase every note')).toMatchObject({
      tools: { 0: { name: 'notes__wipe', callWith: 'call_tool' } },
      note: expect.stringContaining('Read before you wipe.'),
    })
    expect(textOf(await host.call('notes__wipe'))).toBe('wipe 1')
    expect(questions).toHaveLength(1)
    const wipes = () =>
      calls.map(({ lines }) =>
        auditIn(lines)
          .filter(({ tool }) => tool === 'notes__wipe')
          .map(({ outcome }) => outcome),
      )
    await eventually(() => expect(wipes().sort()).toEqual([['asked'], ['done']]))
    const audit = calls.flatMap(({ lines }) => auditIn(lines))
    expect(audit).toContainEqual(
      expect.objectContaining({ keyId: 'ann', approved: 'person', Calls: 1 }),
    )
    expect(audit).toContainEqual(expect.objectContaining({ action: 'search', NoMatch: 0 }))

    // A key from before gains nothing.
    const plain = await overHttp(`${url}/mcp`, { key: keys.plain })
    expect((await plain.client.listTools()).tools.map(({ name }) => name)).toEqual([
      'search_tools',
      'load_tools',
    ])
    await expect(
      createClient({ url, apiKey: keys.plain }).callTool({ name: 'notes__whoami' }),
    ).rejects.toMatchObject({ code: 'forbidden' })

    const client = createClient({ url, apiKey: keys.run })
    const call = (name) => client.callTool({ name }).then(textOf, ({ code }) => code)
    expect([await call('notes__whoami'), await call('notes__wipe')]).toEqual([
      'robot with Bearer [token]',
      'wipe 2',
    ])
    const late = await calls[0].invoke(
      gatewayEvent('POST', '/v1/tools/call', { key: keys.run, body: { name: 'shop__wait' } }),
      { withinMs: 2500 },
    )
    expect(late).toMatchObject({
      statusCode: 504,
      body: expect.stringContaining('may still have taken effect'),
    })

    // Whoever can write to Redis can add a guard. They can lift none, and move no request.
    writeFiles(project, {
      'toolsift.yaml': {
        sources,
        tools: { notes__wipe: { approval: true }, shop__wait: { scopes: 'ops' } },
      },
    })
    await cli('push')
    const tool = (source, name, more) => ({ source, name, approval: false, ...more })
    const tools = [
      tool('notes', 'wipe'),
      tool('notes', 'whoami', { approval: true }),
      tool('shop', 'wait'),
      tool('shop', 'list_orders', { http: { method: 'GET', path: '/slow' } }),
    ]
    await publishCatalog({ tools, config: {}, store, model })
    await eventually(async () =>
      expect([await call('notes__whoami'), await call('notes__whoami')]).toEqual(
        Array(2).fill('approval_required'),
      ),
    )
    await eventually(async () =>
      expect([await call('notes__wipe'), await call('notes__wipe')]).toEqual(
        Array(2).fill('approval_required'),
      ),
    )
    const wiped = notes.wiped.length
    expect([
      await call('notes__wipe'),
      await call('shop__wait'),
      await call('shop__list_orders'),
    ]).toEqual(['approval_required', 'not_found', 'two orders'])
    expect(notes.wiped).toHaveLength(wiped)
  })
}

describeWith('aws-lambda-ric', 'a deployment that runs tools', () =>
  describeWith('moto_server', 'on AWS', () => describeWith('redis-server', 'and Redis', story)),
)
