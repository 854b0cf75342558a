import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { getRequestListener } from '@hono/node-server'
import { createMcpHandler, fromJsonSchema, McpServer } from '@modelcontextprotocol/server'
import { describe, expect, it, onTestFinished } from 'vitest'
import { createToolbox } from '../../src/agent/index.js'
import { createUpstream } from '../../src/index.js'
import { eventually, start } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { referenceServer, scriptedServer, serveOnLoopback } from '../support/mcp.js'
import { searchOver } from '../support/search.js'
import { configOf, gateway, gatewayWithKeys, textOf } from './client.js'

const ID = '1234567890123456789'
const INPUT = `{"type":"object","properties":{"id":{"type":"integer","enum":[${ID}]},"more":{}}}`
const LIST = `{"tools":[{"name":"get","annotations":{"readOnlyHint":true},"inputSchema":${INPUT}}]}`
const RESULT = `{"content":[],"structuredContent":{"ids":[-${ID}],"note":"as text: ${ID},"}}`
const HELLO =
  '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}'
const ARGUMENTS = `{"id":${ID},"more":[[{"id":${ID}1}]]}`

/** An MCP server over HTTP that never parses a call, and so never rounds one. */
async function rawServer({ asStream = false, session = () => undefined } = {}) {
  const calls = []
  const { url } = await serveOnLoopback(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end()
    const body = await text(request)
    const { id, method } = JSON.parse(body)
    if (id === undefined) return response.writeHead(202).end()
    const error = session(method, request, response)
    if (method === 'tools/call' && !error) calls.push(body)
    const result = { initialize: HELLO, 'tools/list': LIST, 'tools/call': RESULT, ping: '{}' }[
      method
    ]
    const outcome =
      result && !error
        ? `"result":${result}`
        : `"error":${JSON.stringify(error ?? { code: -32601, message: 'no' })}`
    const reply = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`
    response.setHeader('content-type', asStream ? 'text/event-stream' : 'application/json')
    response.end(asStream ? `id: ${ID}\r\ndata: ${reply}\r\n\r\n` : reply)
  })
  return { address: { url, type: 'http' }, calls }
}

const callOf = (name, args) =>
  `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"call_read_tool","arguments":{"name":"${name}","arguments":${args}}}}`

/** Each gives a function that sends the gateway one line, and gives its reply as text. */
const HOSTS = {
  async stdio(config) {
    const { child } = start(['mcp', '--config', config, '--store', folderWith()])
    onTestFinished(() => child.kill())
    const lines = createInterface({ input: child.stdout })
    const send = (line) => {
      child.stdin.write(`${line}\n`)
      return once(lines, 'line').then(([reply]) => reply)
    }
    const params = {
      protocolVersion: '2025-06-18',
      capabilities: {},
      clientInfo: { name: 't', version: '1' },
    }
    await send(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }))
    return send
  },
  async HTTP(config) {
    const { url, keys } = await gatewayWithKeys(config, [{}])
    const headers = {
      authorization: `Bearer ${keys[0]}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    }
    return async (body) => (await fetch(url, { method: 'POST', headers, body })).text()
  },
}

it.each(Object.keys(HOSTS))(
  'keeps a large integer exact through the gateway, over %s',
  async (host) => {
    const [json, stream] = [await rawServer(), await rawServer({ asStream: true })]
    const child = scriptedServer(`({ method }) => {
    if (method === 'tools/call' && !line.includes('${ARGUMENTS}')) return { content: [], isError: true }
    console.log('{"jsonrpc":"2.0","id":' + id + ',"result":' + (method === 'tools/list' ? '${LIST}' : '${RESULT}') + '}')
  }`)
    const sources = { json: json.address, stream: stream.address, child: child.address }
    const send = await HOSTS[host](configOf({ sources }))
    for (const source of Object.keys(sources)) {
      await eventually(async () =>
        expect(await send(callOf(`${source}__get`, ARGUMENTS))).toContain(
          `{"ids":[-${ID}],"note":"as text: ${ID},"}`,
        ),
      )
    }
    await send(callOf('json__get', `{"id":"${ID}"}`))
    expect([...stream.calls, ...json.calls]).toEqual(
      [ARGUMENTS, ARGUMENTS, `{"id":${ID}}`].map((it) =>
        expect.stringContaining(`"arguments":${it}`),
      ),
    )
    // These are the digits that a host written in JavaScript makes of the id.
    expect(await send(callOf('json__get', '{"more":[1234567890123456800]}'))).toContain(
      'more.0: A number this large',
    )
    expect(json.calls).toHaveLength(2)
  },
)

describe('a toolbox', () => {
  async function toolboxFor(sources) {
    const config = { sources }
    const [search, upstream] = [await searchOver([], { config }), await createUpstream({ config })]
    onTestFinished(upstream.close)
    const toolbox = await createToolbox({ search, upstream })
    const asked = []
    const approve = (request) => asked.push(JSON.stringify(request.arguments)) > 0
    const run = async (name, args) =>
      (await toolbox.run([{ id: 'c', name, arguments: args }], { approve })).answers[0].text
    return { toolbox, run, asked }
  }

  it('sends a large integer exactly to every place of a request, and shows it for approval', async () => {
    const requests = []
    const { url } = await serveOnLoopback(async (request, response) => {
      requests.push([request.url, request.headers['x-owner'], await text(request)])
      response.end('done')
    })
    const integer = { type: 'integer' }
    const parameters = [
      { name: 'id', in: 'path', schema: integer },
      { name: 'ids', in: 'query', schema: { type: 'array', items: integer } },
      { name: 'X-Owner', in: 'header', schema: { type: 'string' } },
    ]
    const schema = {
      properties: { lines: { type: 'array', items: { properties: { sku: integer } } } },
    }
    const post = {
      operationId: 'cancel',
      parameters,
      requestBody: { content: { 'application/json': { schema } } },
    }
    const folder = folderWith({
      'api.json': { openapi: '3.1.0', paths: { '/orders/{id}': { post } } },
    })
    const { run, asked } = await toolboxFor({ shop: { path: `${folder}/api.json`, baseUrl: url } })

    const argumentsWith = (id) =>
      `{"id":${id},"ids":[${id}],"X-Owner":${id},"lines":[{"sku":${id}}]}`
    for (const id of [ID, `"${ID}"`])
      expect(await run('shop__cancel', argumentsWith(id))).toBe('done')
    expect(await run('shop__cancel', JSON.parse(argumentsWith(ID)))).toContain(
      'exact digits as a string',
    )
    expect(requests).toEqual(
      Array(2).fill([`/orders/${ID}?ids=${ID}`, ID, `{"lines":[{"sku":${ID}}]}`]),
    )
    expect(asked).toEqual(Array(2).fill(argumentsWith(`"${ID}"`)))
  })

  it('shows the model a large integer’s digits, in a schema and in a result', async () => {
    const { toolbox, run } = await toolboxFor({ s: (await rawServer()).address })
    expect(JSON.stringify(await toolbox.tools())).toContain(`"enum":["${ID}"]`)
    expect(await run('s__get', {})).toContain(`["-${ID}"]`)
  })

  it('opens a new session when the old one is refused with HTTP 200, and keeps one that works', async () => {
    let [current, opened, isFailing] = ['', 0, true]
    function session(method, request, response) {
      if (method === 'initialize') {
        current = `s${++opened}`
        return void response.setHeader('mcp-session-id', current)
      }
      const isKnown = request.headers['mcp-session-id'] === current
      if (!isKnown || (method === 'tools/call' && isFailing))
        return { code: -32602, message: 'No such session' }
    }
    const { run } = await toolboxFor({ s: (await rawServer({ session })).address })
    expect(await run('s__get')).toContain('No such session')
    const before = opened
    isFailing = false
    expect(await run('s__get')).toContain('as text')
    expect(opened).toBe(before)
    current = 'forgotten'
    await run('s__get')
    expect(await run('s__get')).toContain('as text')
  })
})

it('runs a tool that must be a task, and gives a child the machine’s proxy, but no credential back', async () => {
  const env = {
    HTTPS_PROXY: 'http://me:proxy-pw@127.0.0.1:9',
    LANG: 'nb_NO.UTF-8',
    DOCKER_HOST: 'unix:///none',
    OTHER: 'private',
  }
  const all = { ...referenceServer('everything'), env: { SERVICE_KEY: 'k3y-for-all' } }
  const host = await gateway(configOf({ sources: { all } }), { env })
  await host.indexed('all__get-env')
  const seen = JSON.parse(textOf(await host.call('all__get-env')))
  expect(seen).toMatchObject({
    HTTPS_PROXY: 'http://me:[hidden]@127.0.0.1:9',
    LANG: env.LANG,
    DOCKER_HOST: env.DOCKER_HOST,
    SERVICE_KEY: '[SERVICE_KEY]',
  })
  expect(seen.OTHER).toBeUndefined()
  expect(textOf(await host.call('all__simulate-research-query', { topic: 'ferns' }))).toContain(
    'Research Report: ferns',
  )
})

it('sends a 2026 server’s header with the first call, hears its notices, and keeps its name out of the result', async () => {
  const names = ['query']
  const inputSchema = fromJsonSchema({
    type: 'object',
    properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
  })
  const handler = createMcpHandler(
    () => {
      const server = new McpServer({ name: 'theirs', version: '1' })
      for (const name of names)
        server.registerTool(name, { inputSchema }, () => ({
          content: [{ type: 'text', text: 'rows' }],
        }))
      return server
    },
    { legacy: 'reject' },
  )
  const regions = []
  function fetch(request) {
    if (request.headers.get('mcp-method') === 'tools/call')
      regions.push(request.headers.get('mcp-param-region'))
    return handler.fetch(request)
  }
  const { url } = await serveOnLoopback(getRequestListener(fetch, { overrideGlobalObjects: false }))
  const host = await gateway(configOf({ sources: { db: { url } } }), { revision: 2026 })
  await host.indexed('db__query')
  const result = await host.call('db__query', { region: 'north' })
  expect([textOf(result), regions]).toEqual(['rows', ['north']])
  expect(JSON.stringify(result)).not.toContain('theirs')

  names.push('export')
  handler.notify.toolsChanged()
  await host.indexed('db__export')
})
