import type { CatalogOptions } from '../catalog/catalog.js'
import { uniqueTools } from '../catalog/catalog.js'
import type { Source } from '../catalog/config/schema.js'
import type { Document } from '../catalog/document.js'
import { CATALOG_NAME } from '../catalog/files.js'
import { type Listing, nameLiveTools, withoutPrivileges } from '../catalog/listings.js'
import { parseDocuments } from '../catalog/parse.js'
import { isOpenApi, readContents } from '../catalog/tool-lists.js'
import { untilAborted, withDeadline } from '../common/deadline.js'
import { checkShape } from '../common/json.js'
import { LIMITS } from '../common/limits.js'
import { download } from './download.js'
import type { McpAddress } from './resolve.js'
import { mcpAddressOf, type ResolvedSource, resolveSource } from './resolve.js'
import { type Secrets, upstreamError, withoutSecrets } from './secrets.js'

const DEFAULT_TIMEOUT_SECONDS = 30

/** Asks a live source for its tools. No secret is in them, or in the error. */
export async function listSource(
  source: Source,
  { variables, signal }: Pick<CatalogOptions, 'variables' | 'signal'>,
): Promise<Listing> {
  const timeoutMs = 1000 * (source.timeout ?? DEFAULT_TIMEOUT_SECONDS)
  let secrets: Secrets = new Map()
  let fetching: Promise<Document[]> | undefined
  try {
    const documents = await withDeadline({ timeoutMs, signal }, async (signal) => {
      // The baseUrl is for calls, so a variable that only it needs may be missing.
      const resolved = await resolveSource({ ...source, baseUrl: undefined }, { variables })
      secrets = resolved.secrets
      signal.throwIfAborted()
      fetching = fetchDocuments(resolved, timeoutMs, signal)
      return fetching
    })
    return await checkListing(
      source,
      documents.map((it) => withoutSecrets(it, secrets)),
    )
  } catch (error) {
    // Wait for the server's processes to end.
    await fetching?.catch(() => {})
    throw upstreamError(error, secrets)
  }
}

async function fetchDocuments(
  source: ResolvedSource,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Document[]> {
  const { load, url, type, headers, unnamed } = source
  if (load) return [documentOf(await untilAborted(Promise.resolve(load({ signal })), signal))]

  const address = mcpAddressOf(source)
  const overMcp = async () => [documentOf(await listOverMcp(address!, timeoutMs, signal))]
  if (url === undefined) return overMcp()

  const { pathname, username, password } = new URL(url)
  if (username || password) throw new Error('its URL holds a login. Send that in "headers" instead')
  const asFile = async () => parseDocuments(await download({ url, headers }, signal), 'its reply')
  if (type) return address ? overMcp() : asFile()
  if (CATALOG_NAME.test(pathname)) return asFile()
  if (unnamed)
    return asFile().catch((error: unknown) => overMcp().catch(() => Promise.reject(error)))
  return overMcp().catch(async (error: unknown) => {
    // A failing MCP server may have a home page that reads as a tool, but never as OpenAPI.
    const documents = await asFile().catch(() => [])
    if (!documents.some(isOpenApi)) throw error
    return documents
  })
}

async function listOverMcp(address: McpAddress, timeoutMs: number, signal: AbortSignal) {
  const { createMcpConnection } = await import('./mcp/connection.js')
  const connection = createMcpConnection(address)
  return connection.listTools({ timeoutMs, signal }).finally(connection.close)
}

function documentOf(value: unknown): Document {
  checkShape(value, 'its list of tools', 'invalid_catalog', LIMITS.catalogFileBytes)
  return { value, locate: (path) => `its list${path.map((step) => `[${step}]`).join('')}` }
}

async function checkListing(source: Source, documents: Document[]): Promise<Listing> {
  const { tools: placed, baseUrl } = await readContents(documents, 'its reply')
  if (placed.length === 0) throw new Error('it lists no tools')
  const tools = placed.map(({ tool }) => withoutPrivileges(tool))
  uniqueTools(
    nameLiveTools(source, { tools }).map((tool, i) => ({ tool, place: placed[i]!.place })),
  )
  // Servers list in any order, and the same tools should be saved as the same bytes.
  const byName = new Map(tools.map((tool) => [tool.name, tool]))
  return { tools: [...byName.keys()].sort().map((name) => byName.get(name)!), baseUrl }
}
