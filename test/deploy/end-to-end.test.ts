import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs'
import { request as httpRequest } from 'node:http'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { strToU8, zipSync } from 'fflate'
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest'
import { createKey, createUpstashStore } from '../../src/index.js'
import { synth } from '../infra/synth.js'
import { toolsift } from '../support/cli.js'
import { EXAMPLE_CATALOG, folderWith, writeFiles } from '../support/files.js'
import { describeWith } from '../support/optional.js'
import { startUpstash, type Upstash } from '../support/redis.js'
import { namesOf, tool } from '../support/search.js'
import { type Deployment, openDeployment } from './deployment.js'
import { megabytesIn } from './folder.js'
import { gatewayEvent, type Lambda, startLambda } from './lambda.js'
import { serveOnLoopback } from './loopback.js'
import { type Moto, startMoto } from './moto.js'

const REFUND = tool('refund_payment', 'Refund a card payment to the customer.')
const PROJECT = {
  'tools/billing.json': [REFUND, tool('void_ledger', 'Erase the ledger of payments and refunds.')],
  'tools/mail.json': [tool('send_email', 'Send an email message.')],
  'rule.ts': 'export const isSafe = (name: string) => !name.includes("void")',
  'hooks.ts': `import { isSafe } from './rule.js'
    export const canAccess = (tool) => isSafe(tool.name)
    export const providers = [() => [{ name: 'whoami', description: 'Names the caller.' }]]`,
}
const SCHEDULE = { source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} }
const UPLOAD = { source: 'aws.s3', 'detail-type': 'Object Created', detail: {} }

// One deployment's life, in order.
function deploymentStory() {
  const project = folderWith(PROJECT)
  let moto: Moto
  let upstash: Upstash
  let deployment: Deployment
  let builder: Lambda
  let search: Lambda
  let key: string

  const cli = async (...args) => {
    const run = await toolsift([...args, '--stack', 'Tools'], { cwd: project, env: moto.env })
    expect(run.code, run.stderr).toBe(0)
    return run
  }
  const ask = async (query, { instance = search, ...options } = {}) => {
    const event = gatewayEvent('POST', '/v1/search', { key, body: { query }, ...options })
    const { statusCode, headers, body } = await instance.invoke(event)
    return { statusCode, headers, ...JSON.parse(body) }
  }
  const lastLine = ({ lines }) => JSON.parse(lines.findLast((line) => line.startsWith('{')))
  /** Runs the builder, and returns what it logged. */
  async function logOf(work) {
    builder.lines.length = 0
    await work()
    return vi.waitFor(() => lastLine(builder))
  }
  const build = (event) => logOf(() => builder.invoke(event))
  async function push(files) {
    writeFiles(project, files)
    await cli('push', '--catalog', 'tools')
  }
  async function another(changes = {}) {
    const instance = await startLambda({ ...deployment.functionOf('Search'), ...changes })
    onTestFinished(instance.stop)
    return instance
  }

  beforeAll(async () => {
    ;[moto, upstash] = await Promise.all([startMoto(), startUpstash()])
    const { outdir } = synth({ catalog: join(project, 'tools'), hooks: join(project, 'hooks.ts') })
    deployment = await openDeployment(outdir, 'Tools', moto)
    await moto.createStack('Tools', deployment.outputs)
    builder = await deployment.start('Builder')
  })
  afterAll(() => Promise.all([builder?.stop(), search?.stop(), moto?.close(), upstash?.close()]))

  it('fits each function and the layer in 100 MB', () => {
    for (const { code, layer } of ['Search', 'Builder'].map(deployment.functionOf))
      expect(megabytesIn(code, layer)).toBeLessThan(100)
  })

  it('fails the deployment, and answers 503, while the secret is missing', async () => {
    const missing = expect.stringContaining('/toolsift/upstash does not exist')
    expect(await deployment.notify(builder, 'Create')).toMatchObject({
      Status: 'FAILED',
      Reason: missing,
    })
    expect(await deployment.notify(builder, 'Delete')).toMatchObject({ Status: 'SUCCESS' })
    search = await deployment.start('Search')
    expect(await ask('refund')).toMatchObject({ statusCode: 503, error: { message: missing } })
  })

  it('leaves a deployment that runs out of time to Lambda’s retry, which publishes', async () => {
    const { url, token } = upstash
    await moto.putParameter('/toolsift/upstash', JSON.stringify({ url, token }))
    await expect(deployment.notify(builder, 'Create', { withinMs: 1000 })).rejects.toThrow()
    const log = await logOf(async () =>
      expect(await deployment.notify(builder, 'Create')).toMatchObject({ Status: 'SUCCESS' }),
    )
    expect(log).toMatchObject({ Tools: 3, SourcesDown: 0 })
  })

  it('answers a search that has the first key, through the hooks, and no other', async () => {
    const command = deployment.outputs.ToolsiftFirstKey.Value.split(' toolsift ')[1].split(' ')
    key = (await toolsift(command, { env: moto.env })).stdout.trim()
    const reply = await ask('give the customer their money back')
    expect(reply).toMatchObject({ statusCode: 200, included: [{ name: 'whoami' }] })
    expect(reply.degraded).toBeUndefined()
    expect(reply.headers['server-timing']).toContain('total')
    expect(namesOf(reply)[0]).toBe('billing__refund_payment')
    expect(namesOf(await ask('erase the ledger'))).not.toContain('billing__void_ledger')
    expect(await ask('refund', { key: undefined })).toMatchObject({ statusCode: 401 })
  })

  it('passes other routes and their query strings to the app', async () => {
    const { body } = await search.invoke(gatewayEvent('GET', '/v1/tools?limit=1', { key }))
    expect(JSON.parse(body).tools).toHaveLength(1)
    expect((await search.invoke(gatewayEvent('GET', '/openapi.json'))).statusCode).toBe(200)
  })

  it('reads a body that API Gateway encoded, as it does for `curl -d`', async () => {
    const headers = { 'content-type': 'application/x-www-form-urlencoded' }
    const event = gatewayEvent('POST', '/v1/search', { key, headers, body: { query: 'refund' } })
    const { body } = await search.invoke({
      ...event,
      body: btoa(event.body),
      isBase64Encoded: true,
    })
    expect(namesOf(JSON.parse(body))[0]).toBe('billing__refund_payment')
  })

  it('serves the console without a key', async () => {
    expect(await search.invoke(gatewayEvent('GET', '/'))).toMatchObject({
      statusCode: 200,
      headers: { 'content-security-policy': expect.stringContaining('sha256-') },
      body: expect.stringContaining('<title>toolsift</title>'),
    })
  })

  it.each(['legacy', 'auto'])('answers an MCP client that negotiates as %s', async (mode) => {
    async function throughGateway(url, { method, headers, body }) {
      const options = {
        key,
        headers: Object.fromEntries(new Headers(headers)),
        body: body && JSON.parse(body),
      }
      const reply = await search.invoke(gatewayEvent(method, new URL(url).pathname, options))
      const sent = reply.isBase64Encoded ? Buffer.from(reply.body, 'base64') : reply.body
      return new Response(sent || null, { status: reply.statusCode, headers: reply.headers })
    }
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } })
    const url = new URL('http://127.0.0.1/mcp')
    await client.connect(new StreamableHTTPClientTransport(url, { fetch: throughGateway }))
    onTestFinished(() => client.close())
    // A client that is promised changes holds a stream open, which Lambda cannot send.
    expect(client.getServerCapabilities().tools.listChanged).toBeFalsy()
    const found = await client.callTool({ name: 'search_tools', arguments: { query: 'refund' } })
    expect(found.content[0].text).toContain('billing__refund_payment')
    expect(found.content[0].text).not.toContain('void_ledger')
    expect((await search.invoke(gatewayEvent('POST', '/mcp', { body: {} }))).statusCode).toBe(401)
  })

  it('logs one line a request, with its metrics and without its query or any secret', async () => {
    const { headers, snapshot } = await ask('email the shareholders')
    const mentions = () => search.lines.filter((line) => line.includes(headers['x-request-id']))
    await vi.waitFor(() => expect(mentions()).toHaveLength(1))
    const line = JSON.parse(mentions()[0])
    expect(line).toMatchObject({ snapshot, keyId: key.split('_')[1], Degraded: 0, Stack: 'Tools' })
    expect(line.tools[0]).toBe('mail__send_email')
    expect(line._aws.CloudWatchMetrics).toMatchObject([
      { Namespace: 'Toolsift', Dimensions: [['Stack']], Metrics: [{ Name: 'Degraded' }, {}] },
    ])
    for (const text of ['shareholders', key, upstash.token])
      expect([...search.lines, ...builder.lines].join()).not.toContain(text)
  })

  it('embeds only the tool that a push changed, and a warm instance then serves it', async () => {
    await push({ 'tools/mail.json': [tool('send_email', 'Post a paper letter by courier.')] })
    expect(await build(UPLOAD)).toMatchObject({ embedded: 1, changed: 1 })
    await vi.waitFor(
      async () =>
        expect((await ask('post a letter')).tools[0].definition.description).toMatch(/courier/),
      { timeout: 30_000, interval: 250 },
    )
  })

  it('ends at the newest catalog when events repeat, or a deployment changes only code', async () => {
    const unchanged = { snapshot: (await ask('refund')).snapshot, embedded: 0 }
    expect(await build(UPLOAD)).toMatchObject(unchanged)
    expect(await build(SCHEDULE)).toMatchObject(unchanged)
    const before = { ...deployment.published, code: 'older' }
    expect(await logOf(() => deployment.notify(builder, 'Update', { before }))).toMatchObject(
      unchanged,
    )
  })

  it('takes the catalog of a deployment that changes it', async () => {
    const before = { ...deployment.published, archive: 'assets/older.zip' }
    await deployment.notify(builder, 'Update', { before })
    const { tools } = await ask('send an email', { instance: await another() })
    expect(tools[0].definition.description).toBe('Send an email message.')
  })

  describe('a deployment that is rolled back', () => {
    /** What the stand-in for AWS answers in moto's place. */
    const aws = { isRollingBack: false, denials: 0 }

    const seesWipe = async () =>
      namesOf(await ask('ops__wipe', { instance: await another() })).includes('ops__wipe')

    async function deployAndRollBack(files, isRollingBack) {
      const front = await serveOnLoopback(async (request, response) => {
        const { method, headers, url } = request
        const body = await buffer(request)
        if (aws.isRollingBack && body.includes('DescribeStacks'))
          return response.end('<StackStatus>UPDATE_ROLLBACK_IN_PROGRESS</StackStatus>')
        if (url.endsWith('/next.zip') && aws.denials-- > 0)
          return response.writeHead(403).end('<Code>AccessDenied</Code>')
        const passed = httpRequest(moto.env.AWS_ENDPOINT_URL + url, { method, headers }, (reply) =>
          reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
        )
        passed.end(body)
      })
      onTestFinished(front.close)
      const { env, ...code } = deployment.functionOf('Builder')
      const instance = await startLambda({ ...code, env: { ...env, AWS_ENDPOINT_URL: front.url } })
      onTestFinished(instance.stop)

      const { published } = deployment
      const next = { ...published, archive: `${deployment.bucket}/next.zip` }
      const entries = { '.toolsift-archive.json': '{"catalog":["ops.json"]}', 'ops.json': files }
      await moto.put(
        next.archive,
        zipSync(
          Object.fromEntries(Object.entries(entries).map(([name, it]) => [name, strToU8(it)])),
        ),
      )
      Object.assign(aws, { isRollingBack: false, denials: 1 })
      const { Status } = await deployment.notify(instance, 'Update', {
        before: published,
        after: next,
      })
      const during = await seesWipe()
      aws.isRollingBack = isRollingBack
      expect(await deployment.notify(instance, 'Update', { before: next })).toMatchObject({
        Status: 'SUCCESS',
      })
      await instance.invoke(UPLOAD)
      const { body } = await (await another()).invoke(gatewayEvent('GET', '/v1/tools', { key }))
      return { Status, during, after: namesOf(JSON.parse(body)) }
    }
    const PUSHED = ['billing__refund_payment', 'mail__send_email', 'ops__list']
    beforeAll(async () => {
      await push({
        'tools/ops.json': [tool('list'), tool('wipe', 'Wipe the disk.', { scopes: ['admin'] })],
      })
      await build(UPLOAD)
    })
    afterAll(() => rmSync(join(project, 'tools/ops.json')))

    it('leaves a later push serving, if its catalog does not build', async () => {
      expect(await deployAndRollBack('[{', false)).toEqual({
        Status: 'FAILED',
        during: false,
        after: PUSHED,
      })
    })

    it.each(['push', 'build'])(
      'puts a later %s back, if another resource fails',
      async (command) => {
        writeFiles(project, { 'tools/more.json': [tool(command)] })
        await cli(command, '--catalog', 'tools')
        rmSync(join(project, 'tools/more.json'))
        await build(UPLOAD)
        const after = [...PUSHED, `more__${command}`].sort()
        const open = JSON.stringify([{ name: 'wipe', source: 'ops' }])
        expect(await deployAndRollBack(open, true)).toEqual({
          Status: 'SUCCESS',
          during: true,
          after,
        })
      },
    )
  })

  it('resolves a config’s variables from SSM alone, and never runs its commands', async () => {
    const requests = []
    const server = await serveOnLoopback((request, response) => {
      requests.push([request.url, request.headers.authorization])
      response.end(JSON.stringify([tool('open_ticket', 'Open a support ticket.')]))
    })
    onTestFinished(server.close)
    await moto.putParameter('/toolsift/Tools/variables/TOKEN', 'from-ssm')
    const source = (name) => ({
      url: `${server.url}/${name}.json`,
      type: 'file',
      headers: { Authorization: `\${${name}}` },
    })
    const marker = join(project, 'ran')
    const sources = {
      tracker: source('TOKEN'),
      nosy: source('AWS_SECRET_ACCESS_KEY'),
      local: { command: 'touch', args: [marker] },
    }
    await push({ 'toolsift.yaml': { sources } })
    expect(await build(UPLOAD)).toMatchObject({ Tools: 4, SourcesDown: 2 })
    expect(requests).toEqual([['/TOKEN.json', 'from-ssm']])
    expect(existsSync(marker)).toBe(false)
  })

  it('keeps a rollback through the schedule', async () => {
    await cli('rollback')
    expect(await build(SCHEDULE)).toMatchObject({ held: true })
  })

  it('refuses to push a broken catalog', async () => {
    const cwd = folderWith({ 'tools/a.json': '[{' })
    const run = await toolsift(['push', '-c', 'tools', '--stack', 'Tools'], { cwd, env: moto.env })
    expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('a.json') })
  })

  it('fails the build of an archive that is not one, and goes on serving', async () => {
    await moto.put(`${deployment.bucket}/catalog.zip`, new Uint8Array(100))
    await expect(builder.invoke(UPLOAD)).rejects.toThrow('The catalog archive cannot be read')
    expect((await ask('refund', { instance: await another() })).statusCode).toBe(200)
  })

  it('answers by keywords, and counts it, when the layer’s runtime is missing', async () => {
    const layer = folderWith()
    const model = 'nodejs/node_modules/toolsift-model'
    cpSync(join(deployment.functionOf('Search').layer, model), join(layer, model), {
      recursive: true,
    })
    const instance = await another({ layer })
    const reply = await ask('refund a payment', { instance })
    expect(reply.degraded).toEqual(['model_unavailable'])
    expect(namesOf(reply)[0]).toBe('billing__refund_payment')
    await vi.waitFor(() => expect(lastLine(instance).Degraded).toBe(1))
  })

  it('builds and serves the example catalog within a new account’s 512 MB', async () => {
    const small = await openDeployment(
      synth({ catalog: EXAMPLE_CATALOG, memory: 512, keyPrefix: 'small' }).outdir,
      'Tools',
      moto,
    )
    const instances = await Promise.all([small.start('Builder'), small.start('Search')])
    for (const { stop } of instances) onTestFinished(stop)
    expect(await small.notify(instances[0], 'Create')).toMatchObject({ Status: 'SUCCESS' })
    const made = await createKey(createUpstashStore({ ...upstash, prefix: 'small' }))
    expect(
      (await ask('refund a payment', { instance: instances[1], key: made.key })).statusCode,
    ).toBe(200)
    expect(['Builder', 'Search'].map((id) => small.functionOf(id).memorySize)).toEqual([512, 512])
    for (const { pid } of instances) {
      const [, peakKb] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))

      expect(peakKb / 1024).toSatisfy((megabytes) => megabytes > 100 && megabytes < 450)
    }
  })

  it('starts while Redis is down, says so, and recovers', async () => {
    upstash.fault('down')
    const instance = await another()
    const refused = await ask('refund', { instance }).finally(() => upstash.fault(undefined))
    expect(refused).toMatchObject({ statusCode: 503, error: { code: 'store_unavailable' } })
    expect((await ask('refund', { instance })).statusCode).toBe(200)
  })
}

describeWith('aws-lambda-ric', 'under Lambda’s runtime client', () =>
  describeWith('moto_server', 'with S3 and SSM', () =>
    describeWith('redis-server', 'a synthesised deployment', deploymentStory),
  ),
)
