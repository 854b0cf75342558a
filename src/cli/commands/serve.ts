import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { finished } from 'node:stream/promises'
import { serve } from '@hono/node-server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import type { Command } from 'commander'
import type { ServerCatalogOptions } from '../../build/open-catalog.js'
import { readConfig } from '../../catalog/config/read.js'
import { findConfig } from '../../catalog/files.js'
import { hasCode } from '../../common/errors.js'
import { count } from '../../common/reporting.js'
import { userCacheFolder } from '../../embedding/model.js'
import { serveEngine } from '../../http/app.js'
import { isLoopback } from '../../http/authenticate.js'
import { createGateway } from '../../mcp/gateway.js'
import { answerOverHttp, createServer } from '../../mcp/server.js'
import type { Snapshot } from '../../snapshot/open.js'
import { listKeys } from '../../state/keys.js'
import type { OpenEngine } from '../../tool-search.js'
import { openEngine } from '../../tool-search.js'
import { searchOptionsOf } from '../open.js'
import type { SearchFlags } from '../options.js'
import { note, print, reportError, reportWarnings } from '../output.js'
import { stdioTransport } from '../stdio.js'

interface ServerFlags extends SearchFlags {
  host: string
  keys?: boolean
}

/** Given to every server that a gateway starts. A script that wraps the gateway passes it on. */
const INSIDE_GATEWAY = 'TOOLSIFT_INSIDE_GATEWAY'

const needsKeys = ({ keys, host }: ServerFlags) => keys || !isLoopback(host)

export async function runServe(
  flags: ServerFlags & { port: number; log?: boolean },
): Promise<void> {
  const engine = await openServer(flags, {
    onReload: (report) =>
      note(`Rebuilt: ${count(report!.tools, 'tool')}, ${report!.embedded} embedded.`),
  })
  const api = serveEngine(() => engine, {
    keyless: needsKeys(flags) ? undefined : { scopes: flags.scopes ?? [] },
    onRequest: flags.log ? (entry) => print(JSON.stringify(entry)) : undefined,
    onError: reportError,
  })
  // A model that cannot load should stop the start, not degrade every answer.
  const url = await engine
    .warmUp()
    .then(() => listen(api.fetch, flags))
    .catch(async (error: unknown) => {
      await engine.close()
      throw error
    })
  const snapshot = (await engine.catalog?.served())?.snapshot
  const what = snapshot
    ? count(snapshot.toolCount, 'tool')
    : `what is published to ${engine.store.location}`
  const header = needsKeys(flags) ? ' -H "Authorization: Bearer $TOOLSIFT_API_KEY"' : ''
  const body = JSON.stringify({ query: sampleQuery(snapshot), limit: 3, detail: 'summary' })
  print(
    `Serving ${what} at ${url}, with a console at the same address. Try:\n\n  curl -s ${url}/v1/search${header} -d '${body}'\n`,
  )
}

export async function runMcp(
  flags: ServerFlags & { port?: number; profile?: string; timeout: number; maxProcesses: number },
  command: Command,
): Promise<void> {
  const { config = findConfig(), scopes = [], profile, host, port } = flags
  if (!config) command.error('error: name the servers with --config.')
  if (needsKeys(flags) && port === undefined) command.error('error: --host and --keys need --port.')
  if (needsKeys(flags) && (flags.scopes || profile))
    command.error('error: each API key has its own scopes and profile, so leave those options out.')
  if (process.env[INSIDE_GATEWAY])
    throw new Error('This server is a toolsift gateway, which a gateway never starts.')
  if (profile !== undefined && !(await readConfig({ config })).profiles.has(profile))
    throw new Error(`${config} has no profile named "${profile}".`)

  // A host starts the gateway in any folder, often one that cannot be written.
  const { store = join(userCacheFolder(), 'gateway') } = flags
  const timeoutMs = 1000 * flags.timeout
  const engine = await openServer(
    { ...flags, config, store },
    {
      gateway: true,
      commandEnv: { [INSIDE_GATEWAY]: '1' },
      callTimeoutMs: timeoutMs,
      maxProcesses: flags.maxProcesses,
      onReload: () => note(`Reloaded ${config}.`),
    },
  )
  const gateway = createGateway(engine, {
    inputs: () => engine.catalog!.inputs()!,
    timeoutMs,
    onError: reportError,
  })
  const caller = { scopes, profile }
  try {
    if (port !== undefined) {
      const options = { keyless: needsKeys(flags) ? undefined : caller, onError: reportError }
      const app = serveEngine(
        () => engine,
        options,
        (...asked) => answerOverHttp(gateway, ...asked),
      )
      return print(`Serving MCP at ${await listen(app.fetch, { host, port })}/mcp`)
    }
    serveStdio(async () => createServer(gateway, caller, await gateway.instructions(caller)), {
      onerror: reportError,
      transport: stdioTransport(),
    })
    await finished(process.stdin).catch(() => {})
  } catch (error) {
    reportError(error)
    process.exitCode = 1
  }
  await engine.catalog!.close()
  // A download or a build would keep the process alive, and both can be cut short.
  process.exit()
}

/** An engine that follows edits to its catalog, and reports on stderr. */
async function openServer(flags: ServerFlags, more: ServerCatalogOptions): Promise<OpenEngine> {
  const options = await searchOptionsOf(flags)
  if (needsKeys(flags) && (await listKeys(options.store)).every((key) => key.revokedAt)) {
    const where = flags.store ? ` --store ${flags.store}` : ''
    throw new Error(
      `Serving on ${flags.host} needs an API key, and the store has none. Run \`toolsift keys create${where}\`.`,
    )
  }
  const onWarning = (text: string) => reportWarnings([text])
  return openEngine({ ...options, ...more, watch: true, onWarning, onModelError: reportError })
}

/** Starts a server and returns its address. */
async function listen(
  fetch: (request: Request) => Response | Promise<Response>,
  { host, port }: { host: string; port: number },
): Promise<string> {
  const server = serve({ fetch, port, hostname: host })
  await once(server, 'listening').catch((cause: unknown) => {
    throw hasCode(cause, 'EADDRINUSE')
      ? new Error(`Port ${port} is in use. Choose another with --port.`, { cause })
      : cause
  })
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`
}

/** The start of a tool's description, reduced to words so that it is safe to paste into a shell. */
function sampleQuery(snapshot: Snapshot | undefined): string {
  const number = snapshot?.cards().findIndex(({ scopes, system }) => !scopes && !system) ?? -1
  const sentence = number < 0 ? '' : snapshot!.tool(number).description.split(/[.,:(\n]/)[0]!
  return (
    sentence
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.slice(0, 8)
      .join(' ') ?? 'send a message'
  )
}
