import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import { join, resolve } from 'node:path'
import { finished } from 'node:stream/promises'
import { type ServerType, serve } from '@hono/node-server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import type { Command } from 'commander'
import type { ServerCatalogOptions } from '../../build/open-catalog.js'
import { readConfig } from '../../catalog/config/read.js'
import { findConfig } from '../../catalog/files.js'
import { lazy } from '../../common/async.js'
import type { Audit } from '../../common/audit.js'
import { forLog, since } from '../../common/audit.js'
import { hasCode } from '../../common/errors.js'
import { isLoopback } from '../../common/loopback.js'
import { count } from '../../common/reporting.js'
import { finishWork } from '../../common/shutdown.js'
import { userCacheFolder } from '../../embedding/model.js'
import type { Api, HttpOptions } from '../../http/app.js'
import { serveEngine } from '../../http/app.js'
import { createGateway } from '../../mcp/gateway.js'
import { createServer } from '../../mcp/server.js'
import type { Snapshot } from '../../snapshot/open.js'
import { listKeys } from '../../state/keys.js'
import { createMemoryStore } from '../../store/memory-store.js'
import type { OpenEngine } from '../../tool-search.js'
import { openEngine } from '../../tool-search.js'
import { INSIDE_GATEWAY, searchOptionsOf } from '../open.js'
import type { SearchFlags, TeamFlags } from '../options.js'
import { note, print, reportError, reportWarnings } from '../output.js'
import { stdioTransport } from '../stdio.js'

interface ServerFlags extends SearchFlags, TeamFlags {
  host: string
  keys?: boolean
  log?: boolean
  logArguments?: boolean
}

const needsKeys = ({ keys, jwtIssuer, host }: ServerFlags) =>
  Boolean(keys || jwtIssuer) || !isLoopback(host)

function checkTeamFlags(flags: ServerFlags, command: Command): void {
  const { jwtIssuer, jwtAudience, jwtScopes, url, origins, host } = flags
  if (!jwtIssuer && (jwtAudience || jwtScopes || url))
    command.error('error: --jwt-audience, --jwt-scopes and --url need --jwt-issuer.')
  if (jwtIssuer && !jwtAudience && !url && !isLoopback(host))
    command.error('error: give the server’s public address as --url, so that tokens can be for it.')
  if (origins && !needsKeys(flags))
    command.error('error: web pages need a key, so --origins needs --keys.')
}

/** @param ownUrl Where the server listens. */
function httpOptionsOf(flags: ServerFlags, ownUrl: string): HttpOptions {
  const {
    jwtIssuer: issuer,
    jwtAudience: audience,
    jwtScopes: scopes,
    logQueries,
    logArguments,
    origins,
    host,
  } = flags
  const url =
    flags.url ?? (isLoopback(host) ? [ownUrl, ownUrl.replace(host, 'localhost')] : undefined)
  return {
    jwt: issuer ? { issuer, audience, scopes, url } : undefined,
    onRequest: logs(flags) ? (entry) => print(JSON.stringify(entry)) : undefined,
    onError: reportError,
    origins,
    logQueries,
    logArguments,
  }
}

const logs = ({ log, logQueries, logArguments }: ServerFlags) => log ?? logQueries ?? logArguments

export async function runServe(
  flags: ServerFlags & { port: number },
  command: Command,
): Promise<void> {
  checkTeamFlags(flags, command)
  const engine = await openServer(flags, {
    onReload: (report) =>
      note(`Rebuilt: ${count(report!.tools, 'tool')}, ${report!.embedded} embedded.`),
  })
  const keyless = needsKeys(flags) ? undefined : { scopes: flags.scopes ?? [] }
  const appAt = (url: string) =>
    serveEngine(() => engine, { ...httpOptionsOf(flags, url), keyless })
  // A model that cannot load should stop the start, not degrade every answer.
  const url = await engine
    .warmUp()
    .then(() => listen(appAt, flags))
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
  checkTeamFlags(flags, command)
  if (!config) command.error('error: name the servers with --config.')
  if (needsKeys(flags) && port === undefined)
    command.error('error: --host, --keys and --jwt-issuer need --port.')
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
    // Replicas share a store. Over stdio, the one process that asks also hears the answer.
    questions: port === undefined ? createMemoryStore() : engine.store,
    timeoutMs,
    onError: reportError,
    keyFlags: ['--store', store === 'upstash' ? store : resolve(store)],
    onAdvice: note,
  })
  const caller = { scopes, profile }
  try {
    if (port !== undefined) {
      const keyless = needsKeys(flags) ? undefined : caller
      const logged = { ...flags, log: logs(flags) ?? needsKeys(flags) }
      const appAt = (url: string) =>
        serveEngine(
          () => engine,
          { ...httpOptionsOf(logged, url), keyless },
          () => gateway,
        )
      return print(`Serving MCP at ${await listen(appAt, { host, port })}/mcp`)
    }
    const audit: Audit = (event, startedAt) => {
      const line = {
        at: new Date().toISOString(),
        ...forLog(event, flags),
        timings: { total: since(startedAt) },
      }
      if (logs(flags)) note(JSON.stringify(line))
    }
    const { endpoint } = gateway
    serveStdio(
      async () => createServer(endpoint, caller, await endpoint.instructions(caller), audit),
      {
        onerror: reportError,
        transport: stdioTransport(),
      },
    )
    await finished(process.stdin).catch(() => {})
  } catch (error) {
    reportError(error)
    process.exitCode = 1
  }
  await finishWork(0)
  await engine.catalog!.close()
  // A download or a build would keep the process alive, and both can be cut short.
  process.exit()
}

/** An engine that follows edits to its catalog, and reports on stderr. */
async function openServer(flags: ServerFlags, more: ServerCatalogOptions): Promise<OpenEngine> {
  const options = await searchOptionsOf(flags)
  if (
    needsKeys(flags) &&
    !flags.jwtIssuer &&
    (await listKeys(options.store)).every((key) => key.revokedAt)
  ) {
    const where = flags.store ? ` --store ${flags.store}` : ''
    throw new Error(
      `Serving on ${flags.host} needs an API key, and the store has none. Run \`toolsift keys create${where}\`.`,
    )
  }
  const onWarning = (text: string) => reportWarnings([text])
  const logins = needsKeys(flags) ? 'shared' : 'all'
  return openEngine({
    ...options,
    ...more,
    logins,
    watch: true,
    onWarning,
    onModelError: reportError,
  })
}

/** Starts a server and returns its address, which its app is given, since port 0 is not known before. */
async function listen(
  appAt: (url: string) => Api,
  { host, port }: { host: string; port: number },
): Promise<string> {
  const url = () =>
    `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`
  const app = lazy(() => appAt(url()))
  const server: ServerType = serve({
    fetch: (request) => app().fetch(request),
    port,
    hostname: host,
  })
  await once(server, 'listening').catch((cause: unknown) => {
    throw hasCode(cause, 'EADDRINUSE')
      ? new Error(`Port ${port} is in use. Choose another with --port.`, { cause })
      : cause
  })
  return url()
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
