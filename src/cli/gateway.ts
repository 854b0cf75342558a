import { join } from 'node:path'
import { finished } from 'node:stream/promises'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import type { Caller } from '../access/caller.js'
import { watchedPaths } from '../catalog/catalog-files.js'
import { watchCatalog } from '../catalog/watch.js'
import { messageOf } from '../common/errors.js'
import { userCacheFolder } from '../embedding/locate-model.js'
import { type Gateway, openGateway } from '../library/gateway.js'
import { createServer } from '../mcp/server.js'
import { openStore } from './open-store.js'
import { note, reportError, reportWarnings } from './output.js'
import { showProgress } from './progress.js'

export interface GatewayFlags {
  config: string
  scopes?: string[]
  profile?: string
  timeout: number
  port?: number
  host: string
  /** Whether callers need API keys. */
  keys: boolean
  store?: string
  model?: string
}

export async function runGateway(flags: GatewayFlags): Promise<void> {
  const { config, scopes = [], profile, port, model } = flags
  // A host starts the gateway in any folder, often one that cannot be written.
  const { store: where = join(userCacheFolder(), 'gateway') } = flags
  const store = await openStore({ store: where })
  const http = port === undefined ? undefined : await import('./gateway-http.js')
  if (flags.keys) await http?.checkForKeys(store, where)

  const gateway = await openGateway({
    config,
    profile,
    store,
    model,
    timeoutMs: 1000 * flags.timeout,
    onProgress: showProgress,
    warn: (text) => reportWarnings([text]),
    onError: reportError,
  })
  const caller = { scopes, profile }
  followEdits(gateway, config)
  try {
    if (http) return await http.serveOverHttp(gateway, { ...flags, port: port! }, caller)
    await serveUntilHostLeaves(gateway, caller)
  } catch (error) {
    reportError(error)
    process.exitCode = 1
  }
  await gateway.close()
  // The watch, a download or a build would keep the process alive. All of them can be cut short.
  process.exit()
}

async function serveUntilHostLeaves(gateway: Gateway, caller: Caller) {
  serveStdio(async () => createServer(gateway, caller, await gateway.instructions(caller)), {
    onerror: reportError,
  })
  await finished(process.stdin).catch(() => {})
}

function followEdits(gateway: Gateway, config: string): void {
  let watched = ''
  let stop = async () => {}
  let queue = Promise.resolve()

  async function follow(): Promise<void> {
    // An edit may name other files. They are watched before they are read, so none is missed.
    const paths = await watchedPaths({ config })
    if (paths.join() !== watched) {
      watched = paths.join()
      await stop()
      stop = await watchCatalog(paths, enqueue, reportError)
    }
    try {
      if (await gateway.reload()) note(`Reloaded ${config}.`)
    } catch (error) {
      note(`error: ${messageOf(error)}\nThe last good config is still in force.`)
    }
  }
  function enqueue(): void {
    queue = queue.then(follow).catch(reportError)
  }
  enqueue()
}
