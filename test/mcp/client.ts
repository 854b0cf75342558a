import { join } from 'node:path'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { expect, onTestFinished } from 'vitest'
import { createFileStore, createKey } from '../../src/index.js'
import { BIN, eventually, start } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { browse, hostLogin } from '../support/oauth.js'

/** How the official client speaks each revision. */
export const REVISIONS = { 2025: 'legacy', 2026: { pin: '2026-07-28' } }

export const textOf = (result) => result.content.map(({ text }) => text).join('\n')

/** The official client. With `elicit`, it can ask its user. */
export async function connect(transport, { revision = 2025, elicit } = {}) {
  const client = new Client(
    { name: 'test', version: '1' },
    {
      versionNegotiation: { mode: REVISIONS[revision] },
      capabilities: elicit ? { elicitation: {} } : {},
    },
  )
  if (elicit) client.setRequestHandler('elicitation/create', ({ params }) => elicit(params))
  await client.connect(transport)
  onTestFinished(() => client.close())

  const use = (name, args) => client.callTool({ name, arguments: args })
  async function read(name, args) {
    const result = await use(name, args)
    expect(result.isError, textOf(result)).toBeFalsy()
    return JSON.parse(textOf(result))
  }
  const load = (...names) => read('load_tools', { names })
  return {
    client,
    use,
    load,
    search: (query, more) => read('search_tools', { query, ...more }),
    call: (name, args) => use('call_tool', { name, arguments: args }),
    callRead: (name, args) => use('call_read_tool', { name, arguments: args }),
    indexed: (...names) =>
      eventually(async () => expect((await load(...names)).missing).toEqual([])),
  }
}

export function overHttp(url, { fetch, key, ...options } = {}) {
  const requestInit = { headers: key ? { authorization: `Bearer ${key}` } : {} }
  return connect(new StreamableHTTPClientTransport(new URL(url), { fetch, requestInit }), options)
}

/** Reaches an app in this process. */
export const inProcess = (app, options) =>
  overHttp('http://localhost/mcp', { fetch: (url, init) => app.request(url, init), ...options })

/** Starts the built gateway over stdio, as a host does. */
export async function gateway(config, { flags = [], store = folderWith(), env, ...options } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [BIN, 'mcp', '--config', config, '--store', store, ...flags],
    env: { ...process.env, ...env },
    stderr: 'pipe',
  })
  let log = ''
  transport.stderr.on('data', (text) => {
    log += text
  })
  const logged = (text) => eventually(() => expect(log).toContain(text))
  return { ...(await connect(transport, options)), logged }
}

/** Starts the built gateway over HTTP, with a key for each grant. */
export async function gatewayWithKeys(
  config,
  grants,
  flags = [],
  { store = folderWith(), env } = {},
) {
  const keys = []
  for (const grant of grants) keys.push((await createKey(createFileStore(store), grant)).key)
  const { child, output } = start(
    ['mcp', '--config', config, '--store', store, '--port', '0', '--keys', ...flags],
    { env },
  )
  onTestFinished(() => child.kill())
  await eventually(() => expect(output.stdout, output.stderr).toContain('/mcp'))
  return { url: output.stdout.match(/http\S+/)[0], keys, output, store, child }
}

export const configOf = (content, files) =>
  join(folderWith({ 'toolsift.yaml': content, ...files }), 'toolsift.yaml')

/** The official client, given only a URL: it is refused, signs in at the issuer, and connects again. */
export async function signedIn(url, options) {
  const authProvider = hostLogin()
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider })
  const first = transport()
  await expect(connect(first, options)).rejects.toThrow()
  await first.finishAuth((await browse(authProvider.kept.page)).searchParams)
  return {
    ...(await connect(transport(), options)),
    token: () => authProvider.kept.tokens.access_token,
  }
}

/** The audit lines in a log. */
export const auditIn = (lines) =>
  lines
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line))
    .filter(({ action }) => action)
