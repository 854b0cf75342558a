import type { CatalogOptions } from '../catalog/catalog.js'
import type { Source } from '../catalog/config/schema.js'
import { timeoutOf } from '../catalog/config/schema.js'
import type { Document, JsonPath } from '../catalog/document.js'
import { CATALOG_NAME } from '../catalog/files.js'
import { type Listing, nameLiveTool, withoutPrivileges } from '../catalog/listings.js'
import { parseDocuments } from '../catalog/parse.js'
import { isOpenApi, readContents } from '../catalog/tool-lists.js'
import type { Deadline } from '../common/deadline.js'
import { untilAborted, withDeadline } from '../common/deadline.js'
import { messageOf } from '../common/errors.js'
import { checkShape, isObject } from '../common/json.js'
import { withPlainIntegers } from '../common/large-integers.js'
import { LIMITS } from '../common/limits.js'
import type { Tool } from '../tool/tool.js'
import { download } from './download.js'
import type { ToolList } from './mcp/requests.js'
import type { McpAddress } from './resolve.js'
import { headersOf, mcpAddressOf, type ResolvedSource, resolveSource } from './resolve.js'
import type { SourceSecrets } from './secrets.js'
import { toolsWithoutSecrets, upstreamError } from './secrets.js'

/** A source's reply, and what went wrong with part of it. */
interface Fetched {
  documents: Document[]
  warnings?: string[]
  instructions?: string
}

interface ListOptions extends Pick<CatalogOptions, 'variables' | 'logins' | 'signal'> {
  /** Lists through a connection that is open already, if there is one. */
  throughOpen?(deadline: Deadline): Promise<ToolList> | undefined
}

/** Asks a live source for its tools. No secret is in them, or in the error. */
export async function listSource(
  source: Source,
  { variables, logins, signal, throughOpen }: ListOptions,
): Promise<Listing> {
  const timeoutMs = timeoutOf(source)
  let resolved: ResolvedSource | undefined
  let fetching: Promise<Fetched> | undefined
  try {
    const fetched = await withDeadline({ timeoutMs, signal }, async (signal) => {
      // The baseUrl is for calls, so a variable that only it needs may be missing.
      resolved = await resolveSource({ ...source, baseUrl: undefined }, { variables, logins })
      signal.throwIfAborted()
      fetching =
        throughOpen?.({ timeoutMs, signal })?.then(fetchedOf) ??
        fetchDocuments(resolved, timeoutMs, signal)
      return fetching
    })
    const listing = await checkListing(source, fetched, resolved!)
    if (listing.tools.length === 0) throw new Error(listing.warnings?.[0] ?? 'it lists no tools')
    const { kind, tokens = [] } = resolved!.bearer ?? {}
    return kind === 'login' && tokens.length > 0 ? { ...listing, isPersonal: true } : listing
  } catch (error) {
    // Wait for the server's processes to end.
    await fetching?.catch(() => {})
    throw upstreamError(error, resolved?.secrets)
  }
}

/** The sound tools of a list that a connection gave. */
export const listingOf = (source: Source, list: ToolList, secrets: SourceSecrets) =>
  checkListing(source, fetchedOf(list), secrets)

async function fetchDocuments(
  source: ResolvedSource,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Fetched> {
  const { load, url, type, unnamed } = source
  if (load)
    return fetchedOf({ tools: await untilAborted(Promise.resolve(load({ signal })), signal) })

  const address = mcpAddressOf(source)
  const overMcp = async () => fetchedOf(await listOverMcp(address!, timeoutMs, signal))
  if (url === undefined) return overMcp()

  const { pathname, username, password } = new URL(url)
  if (username || password) throw new Error('its URL holds a login. Send that in "headers" instead')
  // A token is for the API, whose document may lie elsewhere.
  const isApiHost =
    !source.oauth?.resource || url.startsWith(source.oauth.resource.replace(/\/*$/, '/'))
  const asFile = async () => ({
    documents: await parseDocuments(
      await download(
        { url, headers: isApiHost ? await headersOf(source) : source.headers },
        signal,
      ),
      'its reply',
    ),
  })
  if (type) return address ? overMcp() : asFile()
  if (CATALOG_NAME.test(pathname)) return asFile()
  if (unnamed)
    return asFile().catch((error: unknown) => overMcp().catch(() => Promise.reject(error)))
  return overMcp().catch(async (error: unknown) => {
    // A failing MCP server may have a home page that reads as a tool, but never as OpenAPI.
    const file = await asFile().catch(() => undefined)
    if (!file?.documents.some(isOpenApi)) throw error
    return file
  })
}

async function listOverMcp(address: McpAddress, timeoutMs: number, signal: AbortSignal) {
  const { createMcpConnection } = await import('./mcp/connection.js')
  const connection = createMcpConnection(address)
  return connection.listTools({ timeoutMs, signal }).finally(connection.close)
}

function fetchedOf({
  tools,
  warnings = [],
  instructions,
}: Omit<Fetched, 'documents'> & { tools: unknown }): Fetched {
  const locate = (path: JsonPath) => `its list${path.map((step) => `[${step}]`).join('')}`
  const leftOut: string[] = []
  function isSound(tool: unknown, i: number): boolean {
    try {
      const name = isObject(tool) ? `: tool ${JSON.stringify(String(tool.name).slice(0, 80))}` : ''
      checkShape(tool, locate([i]) + name, 'invalid_catalog', LIMITS.catalogFileBytes)
      return true
    } catch (error) {
      leftOut.push(`left out a tool: ${messageOf(error)}`)
      return false
    }
  }
  const value = Array.isArray(tools) ? tools.filter(isSound) : tools
  if (!Array.isArray(value))
    checkShape(value, 'its list of tools', 'invalid_catalog', LIMITS.catalogFileBytes)
  return {
    documents: [{ value: withPlainIntegers(value), locate }],
    warnings: [...warnings, ...leftOut],
    instructions,
  }
}

/** One bad tool is not the user's to mend, so it is left out and named, and the rest are served. */
async function checkListing(
  source: Source,
  { documents, warnings: earlier = [], instructions = '' }: Fetched,
  secrets: SourceSecrets,
): Promise<Listing> {
  const warnings = [...earlier]
  const contents = await readContents(
    documents.map(({ value, locate }) => ({ value: toolsWithoutSecrets(value, secrets), locate })),
    'its reply',
    { onBadTool: (error) => warnings.push(`left out a tool: ${messageOf(error)}`) },
  )
  const byName = new Map<string, Tool[]>()
  for (const { tool } of contents.tools) {
    const { name } = nameLiveTool(source, tool)
    if (!byName.get(name)?.push(withoutPrivileges(tool)))
      byName.set(name, [withoutPrivileges(tool)])
  }
  const tools = [...byName.values()].flatMap(([tool, ...twins]) => {
    // There is no telling which of two tools with one name a call would reach.
    if (twins.every((twin) => JSON.stringify(twin) === JSON.stringify(tool))) return [tool!]
    warnings.push(`left out ${JSON.stringify(tool!.name)}, since different tools have that name.`)
    return []
  })
  const all = [...warnings, ...contents.warnings]
  const more = all.length - WARNINGS_KEPT
  const kept = more > 0 ? [...all.slice(0, WARNINGS_KEPT), `it has ${more} more faults.`] : all
  return {
    // Servers list in any order, and the same tools should be saved as the same bytes.
    tools: tools.sort((a, b) => (a.name < b.name ? -1 : 1)),
    baseUrl: contents.baseUrl,
    ...(kept.length > 0 && { warnings: kept }),
    ...(instructions.trim() && { instructions: fitToShow(instructions, secrets) }),
  }
}

const WARNINGS_KEPT = 20

const INSTRUCTIONS_LENGTH = 2000

/** Secrets go first, since a cut could leave half of one. */
function fitToShow(instructions: string, secrets: SourceSecrets): string {
  const visible = instructions.replace(/[^\P{C}\n\t]/gu, '').trim()
  const { description: text } = toolsWithoutSecrets({ description: visible }, secrets) as Tool
  if (text.length <= INSTRUCTIONS_LENGTH) return text
  return `${text.slice(0, INSTRUCTIONS_LENGTH).replace(/[\ud800-\udbff]$/, '')}…`
}
