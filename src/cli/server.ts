import { watchedPaths } from '../catalog/catalog-files.js'
import type { CatalogOptions } from '../catalog/load.js'
import { watchCatalog } from '../catalog/watch.js'
import { count } from '../common/count.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { isLoopback } from '../http/authenticate.js'
import { createApi } from '../library/api.js'
import { openEncoder } from '../library/encoder.js'
import { namesCatalog, type OwnCatalog, openOwnCatalog } from '../library/own-catalog.js'
import { openParts } from '../library/parts.js'
import type { Snapshot } from '../snapshot/open.js'
import { listKeys } from '../state/keys.js'
import { catalogOptionsOf } from './catalog-options.js'
import { listen } from './listen.js'
import { partOptionsOf } from './open.js'
import type { SearchFlags } from './options.js'
import { note, print, reportError, reportWarnings } from './output.js'

export interface ServeFlags extends SearchFlags {
  host: string
  port: number
  keys?: boolean
  log?: boolean
}

export async function serve(flags: ServeFlags): Promise<void> {
  const parts = await openParts(await partOptionsOf(flags))
  const needsKeys = flags.keys || !isLoopback(flags.host)
  if (needsKeys && (await listKeys(parts.store)).every((key) => key.revokedAt)) {
    throw new ToolsiftError(
      'unauthorized',
      `Serving on ${flags.host} needs an API key, and the store has none. Run \`toolsift keys create\`.`,
    )
  }
  const catalog = catalogOptionsOf(flags)
  const own = namesCatalog(catalog) ? await openOwnCatalog(catalog, parts) : undefined
  reportWarnings(own?.served().report.warnings)
  const encoder = await openEncoder(flags, parts)
  // A model that cannot load should stop the start, not degrade every answer.
  if (flags.encoder !== 'table') await parts.embedder.warmUp?.()

  const api = createApi({
    ...parts,
    encoder,
    served: own?.served,
    keyless: needsKeys ? undefined : { scopes: flags.scopes ?? [] },
    onRequest: flags.log ? (entry) => print(JSON.stringify(entry)) : undefined,
    onError: reportError,
  })
  const url = await listen(api.fetch, flags)
  if (own) await keepFresh(own, catalog)

  const snapshot = own?.served().snapshot
  const what = snapshot
    ? count(snapshot.toolCount, 'tool')
    : `what is published to ${parts.store.location}`
  const header = needsKeys ? ' -H "Authorization: Bearer $TOOLSIFT_API_KEY"' : ''
  const body = JSON.stringify({ query: sampleQuery(snapshot), limit: 3, detail: 'summary' })
  print(
    `Serving ${what} at ${url}, with a console at the same address. Try:\n\n  curl -s ${url}/v1/search${header} -d '${body}'\n`,
  )
}

/** Rebuilds on each change. A config's edit may name other files, so the watch is then set anew. */
async function keepFresh(own: OwnCatalog, catalog: CatalogOptions): Promise<void> {
  let watching = { paths: '', stop: async () => {} }
  let queue = Promise.resolve()
  const refresh = () => {
    queue = queue
      .then(async () => {
        const paths = await watchedPaths(catalog)
        if (String(paths) !== watching.paths) {
          await watching.stop()
          watching = { paths: String(paths), stop: await watchCatalog(paths, refresh, reportError) }
        }
        await rebuild(own)
      })
      .catch(reportError)
  }
  // The first call also takes in any edit that was made during the first build.
  refresh()
  await queue
}

async function rebuild(own: OwnCatalog): Promise<void> {
  const before = own.served()
  try {
    const { snapshot, tools, embedded, warnings } = await own.reload()
    if (snapshot === before.snapshot.id && before.degraded.length === 0) return
    reportWarnings(warnings)
    note(`Rebuilt: ${count(tools, 'tool')}, ${embedded} embedded.`)
  } catch (error) {
    note(`error: ${messageOf(error)}\nThe last good catalog is still being served.`)
  }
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
