import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { inspect } from 'node:util'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { createMcpConnection } from '../../src/sources/mcp/connection.js'
import { folderWith } from '../support/files.js'
import {
  allEnded,
  everythingOverHttp,
  modernOverHttp,
  referenceServer,
  scriptedServer,
  serveOnLoopback,
  stubbornServer,
} from '../support/mcp.js'

function connectTo(address, hungAfterMs) {
  const connection = createMcpConnection(address, { hungAfterMs })
  onTestFinished(connection.close)
  return connection
}
const namesFrom = async (connection) => (await connection.listTools()).tools.map(({ name }) => name)

describe('over stdio', () => {
  it('lists and calls the filesystem server, and passes its result and its error through', async () => {
    const folder = folderWith({ 'note.txt': 'hello' })
    const files = connectTo(referenceServer('filesystem', folder))
    expect(await namesFrom(files)).toContain('read_text_file')
    expect(await files.callTool('read_text_file', { path: join(folder, 'note.txt') })).toEqual({
      content: [{ type: 'text', text: 'hello' }],
      structuredContent: { content: 'hello' },
    })
    expect(await files.callTool('read_text_file', { path: join(folder, 'gone') })).toMatchObject({
      isError: true,
    })
  })

  it('gives a server its own variables and a minimal environment, and passes images through', async () => {
    vi.stubEnv('PARENT_SECRET', 'private')
    onTestFinished(() => vi.unstubAllEnvs())
    const server = connectTo({ ...referenceServer('everything'), env: { GIVEN: 'yes' } })
    const env = JSON.parse((await server.callTool('get-env', {})).content[0].text)
    expect(env).toMatchObject({ GIVEN: 'yes', PATH: process.env.PATH })
    expect(env).not.toHaveProperty('PARENT_SECRET')
    const { content } = await server.callTool('get-tiny-image', {})
    expect(content).toContainEqual(
      expect.objectContaining({ type: 'image', mimeType: 'image/png' }),
    )
  })

  it('speaks the 2026 revision to a server that refuses the older one', async () => {
    const script = `
      import { McpServer } from '@modelcontextprotocol/server'
      import { serveStdio } from '@modelcontextprotocol/server/stdio'
      serveStdio(() => {
        const server = new McpServer({ name: 'modern', version: '1' })
        server.registerTool('ping', {}, () => ({ content: [] }))
        return server
      }, { legacy: 'reject' })`
    const address = { command: process.execPath, args: ['--input-type=module', '-e', script] }
    expect(await namesFrom(connectTo(address))).toEqual(['ping'])
  })

  it('starts nothing until it is used, and then one process for all callers', async () => {
    const { address, pids } = scriptedServer('() => ({ tools: [] })')
    await createMcpConnection(address).close()
    const connection = connectTo(address)
    await Promise.all([connection.listTools(), connection.listTools()])
    expect(pids()).toHaveLength(1)
    await connection.close()
    await allEnded(pids())
    await expect(connection.listTools()).rejects.toThrow('closed')
  })

  it('reads every page, past an empty cursor and lines that are not messages', async () => {
    const { address } = scriptedServer(`({ cursor }) => {
      console.log('listing…\\n{"level":"info"}')
      const page = cursor === undefined ? 0 : Number(cursor || 1)
      return { tools: [{ name: 't' + page }], nextCursor: page === 0 ? '' : page < 199 ? String(page + 1) : undefined }
    }`)
    expect(await namesFrom(connectTo(address))).toEqual(
      Array.from({ length: 200 }, (_, i) => `t${i}`),
    )
  })

  it('stops at a cursor that it has seen, and at the limit on size', async () => {
    const stuck = scriptedServer(`() => ({ tools: [{ name: 'a' }], nextCursor: 'again' })`)
    expect(await connectTo(stuck.address).listTools()).toMatchObject({
      tools: [{ name: 'a' }, { name: 'a' }],
      warnings: [expect.stringContaining('circle')],
    })
    const endless = scriptedServer(
      `() => ({ tools: [{ name: 'a'.repeat(1e6) }], nextCursor: 'c' + id })`,
    )
    await expect(connectTo(endless.address).listTools()).rejects.toThrow('limit of 100 MB')
  })

  it('reports a crash with the server’s words but not its secrets, and reconnects', async () => {
    const { address, pids } = scriptedServer(`({ name }) => {
      if (name !== 'crash') return { content: [] }
      console.error('Error: bad login hunter2')
      process.exit(3)
    }`)
    const connection = connectTo({ ...address, secrets: new Map([['hunter2', '[password]']]) })
    const error = await connection.callTool('crash', {}).catch((thrown) => thrown)
    expect(error).toMatchObject({
      code: 'upstream_failed',
      message: 'it exited with 3: Error: bad login [password]',
    })
    expect(inspect(error)).not.toContain('hunter2')
    expect(await connection.callTool('fine', {})).toEqual({ content: [] })
    expect(pids()).toHaveLength(2)
  })

  it('ends a call on a timeout or a signal, and keeps the server for the next', async () => {
    const { address, pids } = scriptedServer(`({ name }) => name === 'quick' && { content: [] }`)
    const connection = connectTo(address)
    await connection.callTool('quick', {})
    await expect(connection.callTool('slow', {}, { timeoutMs: 50 })).rejects.toThrow(
      'within 0.05 s',
    )
    const signal = AbortSignal.timeout(50)
    await expect(connection.callTool('slow', {}, { signal })).rejects.toSatisfy(
      (it) => it === signal.reason,
    )
    await connection.callTool('quick', {})
    expect(pids()).toHaveLength(1)
  })

  it('starts a hung server again, but not while it owes another caller an answer', async () => {
    const { address, pids } = scriptedServer(`({ name }) => {
      if (name === 'busy' || name === 'hang') {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, name === 'busy' ? 500 : 120_000)
      }
      return { content: [] }
    }`)
    const connection = connectTo(address, 100)
    await connection.callTool('quick', {})
    const busy = connection.callTool('busy', {})
    await expect(connection.callTool('hang', {}, { timeoutMs: 50 })).rejects.toThrow('within')
    expect(await busy).toEqual({ content: [] })
    await allEnded(pids())
    expect(await connection.callTool('quick', {})).toEqual({ content: [] })
    expect(pids()).toHaveLength(2)
  })

  it('passes a JSON-RPC error through whole, less its secrets', async () => {
    const message = `Bad arguments:\n${'- a field is wrong\n'.repeat(100)}`
    const error = { code: -32602, message, data: { login: 'hunter2' } }
    const { address } = scriptedServer(
      `() => console.log(JSON.stringify({ jsonrpc: '2.0', id, error: ${JSON.stringify(error)} }))`,
    )
    const connection = connectTo({ ...address, secrets: new Map([['hunter2', '[password]']]) })
    await expect(connection.callTool('a', {})).rejects.toThrow(`${message}\n{"login":"[password]"}`)
  })

  it('ends a server that hides behind a launcher and ignores requests to stop', async () => {
    const { address, pids, started } = stubbornServer()
    const connection = connectTo(address)
    const listing = connection.listTools().catch((error) => error)
    await started()
    await connection.close()
    await allEnded(pids())
    expect(await listing).toMatchObject({ code: 'upstream_failed' })
  })

  it('names a command or folder that is missing', async () => {
    await expect(connectTo({ command: 'no-such-server' }).listTools()).rejects.toThrow(
      '"no-such-server" was not found',
    )
    const cwd = join(folderWith(), 'gone')
    await expect(connectTo({ command: process.execPath, cwd }).listTools()).rejects.toThrow(
      'gone does not exist',
    )
  })
})

describe('over HTTP', () => {
  it.each([
    ['/mcp', undefined],
    ['/sse', 'sse'],
    ['/sse', undefined],
  ])('lists and calls %s with type %s, sending headers each time', async (path, type) => {
    const { url, headers } = await everythingOverHttp()
    const connection = connectTo({ url: url + path, type, headers: { 'X-Key': 'k' } })
    expect(await namesFrom(connection)).toContain('echo')
    expect((await connection.callTool('echo', { message: 'hi' })).content[0].text).toContain('hi')
    expect(new Set(headers.map((sent) => sent['x-key']))).toEqual(new Set(['k']))
  })

  it('speaks the 2026 revision', async () => {
    const connection = connectTo({ url: (await modernOverHttp()).url })
    expect(await namesFrom(connection)).toEqual(['ping'])
    expect((await connection.callTool('ping', {})).content[0].text).toBe('pong')
  })

  it('starts a new session when the server has forgotten its own, and ends it on closing', async () => {
    const { url, sessions } = await everythingOverHttp()
    const connection = connectTo({ url: `${url}/mcp` })
    await connection.listTools()
    sessions.clear()
    expect((await connection.callTool('echo', { message: 'hi' })).content[0].text).toContain('hi')
    expect(sessions.size).toBe(1)
    await connection.close()
    expect(sessions.size).toBe(0)
  })

  it('names a refusal, a silence and an outage', async () => {
    const locked = await serveOnLoopback((_, response) => response.writeHead(401).end('who?'))
    await expect(connectTo({ url: locked.url }).listTools()).rejects.toThrow('HTTP 401')
    const { url, stop } = await serveOnLoopback(() => {})
    await expect(connectTo({ url }).listTools({ timeoutMs: 50 })).rejects.toThrow('did not answer')
    stop()
    await expect(connectTo({ url }).listTools()).rejects.toThrow('ECONNREFUSED')
  })
})

it.each([
  ['says so', 'Session not found', true],
  ['refuses everything', 'Bad request', false],
])(
  'starts a new session after an error under HTTP 200, from a server that %s',
  async (_, message, stillLists) => {
    let session = 0
    const { url } = await serveOnLoopback(async (request, response) => {
      if (request.method !== 'POST') return response.writeHead(405).end()
      const { id, method } = await json(request)
      if (id === undefined) return response.writeHead(202).end()
      const hello = {
        protocolVersion: '2025-06-18',
        capabilities: { tools: {} },
        serverInfo: { name: 's', version: '1' },
      }
      const isLive =
        request.headers['mcp-session-id'] === String(session) ||
        (stillLists && method === 'tools/list')
      const outcome =
        method === 'initialize'
          ? { result: hello }
          : isLive
            ? { result: { tools: [], content: [] } }
            : { error: { code: -32000, message } }
      const headers = {
        'content-type': 'application/json',
        ...(method === 'initialize' && { 'mcp-session-id': session }),
      }
      return response
        .writeHead(200, headers)
        .end(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }))
    })
    const connection = connectTo({ url })
    await connection.callTool('a', {})
    session++
    await expect(connection.callTool('a', {})).rejects.toThrow(message)
    expect(await connection.callTool('a', {})).toEqual(expect.objectContaining({ content: [] }))
  },
)
