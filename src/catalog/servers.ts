import { posix } from 'node:path'
import { count, someOf } from '../common/reporting.js'
import type { NamedTool } from '../tool/tool.js'
import type { Source } from './config/schema.js'

/** A whole address, or a path to follow from the source's base URL. */
type Place = { url: string } | { path: string }

const originOf = (url: string | undefined) =>
  url && /^https?:\/\/[^/${}]+(\/|$)/i.test(url) && URL.canParse(url)
    ? new URL(url).origin
    : undefined

/**
 * Where an operation with a server of its own is sent. Undefined if the source's credentials may
 * not go there: a fetched document may name only its own origin, and a `baseUrl` that moves the API,
 * as to a test system, leaves no way to tell where its other hosts went.
 *
 * @param documentUrl The document's own server.
 */
export function placeOfServer(
  server: string,
  { baseUrl, url }: Pick<Source, 'baseUrl' | 'url'>,
  documentUrl: string | undefined,
): Place | undefined {
  if (/^\.{0,2}\/(?!\/)[^{}\\]*$/.test(server)) {
    if (!documentUrl) return (baseUrl ?? url) ? { path: server } : undefined
    return placeOfServer(new URL(server, documentUrl).href, { baseUrl, url }, documentUrl)
  }
  const origin = originOf(server)
  if (!origin || /[{}]/.test(server)) return undefined
  if (origin === originOf(documentUrl))
    return { path: `./${posix.relative(new URL(documentUrl!).pathname, new URL(server).pathname)}` }
  if (origin === originOf(baseUrl)) return { url: server }
  const isMoved =
    baseUrl !== undefined && (!documentUrl || originOf(baseUrl) !== originOf(documentUrl))
  return !isMoved && (!url || origin === originOf(url)) ? { url: server } : undefined
}

/** A warning for each source that has operations which cannot be sent. */
export function unsendableOperations(
  tools: readonly NamedTool[],
  sources: readonly Source[],
  documentUrls: ReadonlyMap<string, string>,
): string[] {
  const withServers = tools.filter(({ http }) => http?.server)
  return sources.flatMap((source) => {
    const names = withServers
      .filter((tool) => tool.source === source.name)
      .filter(({ http }) => !placeOfServer(http!.server!, source, documentUrls.get(source.name)))
      .map(({ name }) => name)
    if (names.length === 0) return []
    return `Cannot run ${count(names.length, 'tool')} of "${source.name}" with a server of their own, where its credentials may not go: ${someOf(names)}. To run them, add a source whose baseUrl is that server.`
  })
}
