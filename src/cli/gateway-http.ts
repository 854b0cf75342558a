import type { Caller } from '../access/caller.js'
import { ToolsiftError } from '../common/errors.js'
import { createApp } from '../http/app.js'
import { localOnly, withCredentials } from '../http/authenticate.js'
import { createKeyChecker } from '../http/keys.js'
import type { Gateway } from '../library/gateway.js'
import { answerOverHttp } from '../mcp/http.js'
import { listKeys } from '../state/keys.js'
import type { Store } from '../store/store.js'
import { listen } from './listen.js'
import { print, reportError } from './output.js'

export async function checkForKeys(store: Store, where: string): Promise<void> {
  if ((await listKeys(store)).some((key) => !key.revokedAt)) return
  const message = `This gateway needs an API key, and its store has none. Run \`toolsift keys create --store ${where}\`.`
  throw new ToolsiftError('unauthorized', message)
}

/** @param keyless Who every caller is, unless there are keys. */
export async function serveOverHttp(
  gateway: Gateway,
  { host, port, keys }: { host: string; port: number; keys: boolean },
  keyless: Caller,
): Promise<void> {
  const app = createApp({
    search: gateway.search,
    mcp: (request, caller) => answerOverHttp(gateway, request, caller),
    authenticate: keys
      ? withCredentials(createKeyChecker(gateway.follower).check)
      : localOnly(() => keyless),
    onError: reportError,
  })
  print(`Serving MCP at ${await listen(app.fetch, { host, port })}/mcp`)
}
