import { homedir } from 'node:os'
import { basename, resolve, sep } from 'node:path'
import type { CatalogOptions, Variables } from '../catalog/catalog.js'
import type { HeadersFor, Source } from '../catalog/config/schema.js'
import { CATALOG_NAME } from '../catalog/files.js'
import { placeOfServer } from '../catalog/servers.js'
import { lazy } from '../common/async.js'
import { ToolsiftError } from '../common/errors.js'
import type { NamedTool } from '../tool/tool.js'
import type { ToolList } from './mcp/requests.js'
import type { Bearer } from './oauth/bearer.js'
import { bearerOf } from './oauth/bearer.js'
import type { Secrets, SourceSecrets } from './secrets.js'
import { secretsOf } from './secrets.js'

/** A source with its variables filled in. Nothing of it may be shown without hiding `secrets`. */
export interface ResolvedSource extends Omit<Source, 'headers'>, SourceSecrets {
  headers: Record<string, string>
  /** Undefined if it has an `Authorization` header, or no address. */
  bearer?: Bearer
}

export interface ResolveOptions extends Pick<CatalogOptions, 'logins'> {
  /** Default: the process's environment. */
  variables?: Variables
  /** For `headers` that are a function. */
  caller?: Parameters<HeadersFor>[0]
}

/** `${NAME}`, `${env:NAME}`, `${input:id}` or `${NAME:-default}`. `$${` stands for a plain `${`. */
const VARIABLE = /\$\$\{|\$\{(?:(env|input):)?([\w./-]+)(?::-([^}]*))?\}/g

/** What editors provide, given the config's folder. */
const BUILT_IN = new Map<string, (folder: string) => string>([
  ['workspaceFolder', (folder) => folder],
  ['workspaceFolderBasename', basename],
  ['userHome', homedir],
  ['pathSeparator', () => sep],
  ['/', () => sep],
])

export const withoutVariables = (text: string) => text.replace(VARIABLE, '')

/** The names of the variables that a text reads, each with how it is written there. */
export function variablesIn(text: string): [name: string, written: string][] {
  return [...text.matchAll(VARIABLE)].flatMap(([written, kind, id]) =>
    id === undefined || (!kind && BUILT_IN.has(id)) ? [] : [[nameOf(kind, id), written]],
  )
}

export const variableName = (text: string) => text.replace(/\W+/g, '_').toUpperCase()

/** Fills in a source's `${…}` and headers. Throws if a variable has no value. */
export async function resolveSource(
  source: Source,
  { variables = fromEnvironment, caller, logins = 'all' }: ResolveOptions = {},
): Promise<ResolvedSource> {
  const folder = resolve(source.folder)
  const read = new Map<string, string>()

  async function lookUp([, kind, id, fallback]: RegExpMatchArray): Promise<string> {
    if (id === undefined) return '${'
    if (!kind && BUILT_IN.has(id)) return BUILT_IN.get(id)!(folder)
    const name = nameOf(kind, id)
    const value = await variables(name)
    if (value) read.set(name, value)
    else if (fallback === undefined) {
      throw new ToolsiftError('upstream_failed', `the variable ${name} is not set`)
    }
    return value || fallback!
  }
  async function fill(text: string): Promise<string> {
    const values = await Promise.all([...text.matchAll(VARIABLE)].map(lookUp))
    return text.replace(VARIABLE, () => values.shift()!)
  }
  async function fillEach(record: Record<string, string> = {}): Promise<Record<string, string>> {
    const filled = Object.entries(record).map(async ([key, text]) => [key, await fill(text)])
    return Object.fromEntries(await Promise.all(filled))
  }

  const { url, baseUrl, command, args = [], cwd = '.' } = source
  const headers =
    typeof source.headers === 'function'
      ? await source.headers(caller)
      : await fillEach(source.headers)
  const env = await fillEach(source.env)
  const filled = {
    url: url && (await fill(url)),
    baseUrl: baseUrl && (await fill(baseUrl)),
    command: command && (await fill(command)),
    args: await Promise.all(args.map(fill)),
    cwd: resolve(folder, await fill(cwd)),
  }
  const texts = Object.entries(source.oauth ?? {}).filter(([, value]) => typeof value === 'string')
  const oauthTexts = await fillEach(Object.fromEntries(texts) as Record<string, string>)
  const oauth = source.oauth && { ...source.oauth, ...oauthTexts }
  const flagBefore = (i: number) =>
    /^-[\w-]+$/.test(args[i - 1] ?? '') && !args[i]!.startsWith('--') ? args[i - 1]! : ''
  const given = [
    ...Object.entries({ ...(command && inheritedEnv()), ...env, ...headers, ...oauthTexts }),
    ...filled.args.map((arg, i) => [flagBefore(i), arg] as const),
    ...[filled.url, filled.baseUrl, filled.command].map((text = '') => ['', text] as const),
  ]
  const { credentials, secrets } = secretsOf(read, given)
  const hasOwnToken = Object.keys(headers).some((name) => /^authorization$/i.test(name))
  // A caller with an id is somebody other than the person who signed in.
  const usable = logins === 'all' && caller?.id !== undefined ? 'shared' : logins
  const bearer =
    hasOwnToken || source.unnamed
      ? undefined
      : bearerOf({ ...source, url: filled.url, oauth }, usable)
  const withTokens = (known: Secrets) =>
    bearer?.tokens.length
      ? new Map([...known, ...bearer.tokens.map((it) => [it, '[token]'] as const)])
      : known
  return {
    ...source,
    ...filled,
    env,
    headers,
    oauth,
    bearer,
    // A token may be renewed in the course of a call.
    get credentials() {
      return withTokens(credentials)
    },
    get secrets() {
      return withTokens(secrets)
    },
  }
}

/** How this machine reaches the network, its containers and its screen, and its language and folders. */
const INHERITED =
  /^((https?|all|no)_proxy|node_(extra_ca_certs|use_env_proxy|use_system_ca)|ssl_cert_(file|dir)|(requests|curl|aws)_ca_bundle|docker_(host|context|config|tls_verify|cert_path)|lang(uage)?|lc_\w+|tz|tmpdir|te?mp|xdg_\w+|(wayland_)?display|xauthority)$/i

/** Read once, since `process.env` is slow to list and this is asked on every call. */
export const inheritedEnv = lazy(
  () =>
    Object.fromEntries(
      Object.entries(process.env).filter(([name]) => INHERITED.test(name)),
    ) as Record<string, string>,
)

/** Where a resolved source's MCP server is. Undefined for a file or function. */
export function mcpAddressOf(source: ResolvedSource): McpAddress | undefined {
  const { command, args, env, cwd, url, type, headers, bearer, secrets } = source
  if (command !== undefined) return { command, args, env, cwd, secrets }
  if (url === undefined || type === 'file') return undefined
  return {
    url,
    type,
    headers,
    bearer,
    get secrets() {
      return source.secrets
    },
  }
}

/** An editor would prompt for an input. Here `${input:api-key}` reads `API_KEY`. */
function nameOf(kind: string | undefined, id: string): string {
  return kind === 'input' ? variableName(id) : id
}

function fromEnvironment(name: string): string | undefined {
  return Object.hasOwn(process.env, name) ? process.env[name] : undefined
}

/** A server that runs as a child process, and speaks over stdio. */
export interface CommandAddress {
  command: string
  args?: string[]
  /** Added to `PATH`, `HOME` and the like, and to `inheritedEnv()`. Nothing else is inherited. */
  env?: Record<string, string>
  cwd?: string
  secrets?: Secrets
}

export interface UrlAddress {
  url: string
  /** Default: streamable HTTP, then SSE if the server refuses that. */
  type?: 'http' | 'sse'
  headers?: Record<string, string>
  bearer?: Bearer
  secrets?: Secrets
}

export type McpAddress = CommandAddress | UrlAddress

/** An imported tool, and where its calls go. */
export interface CallTarget {
  tool: NamedTool
  source: Source
  /** The server that the source's OpenAPI document names. */
  documentUrl?: string
  /** For an MCP tool: the list that its live connection gave, from which `tool` comes. */
  judgedBy?: ToolList
}

/** A file may describe tools with no server behind them. */
export function canRun({ tool, source, documentUrl }: CallTarget): boolean {
  const { command, url, type, baseUrl } = source
  if (tool.http?.server) return placeOfServer(tool.http.server, source, documentUrl) !== undefined
  if (tool.http) return (baseUrl ?? documentUrl ?? url) !== undefined
  if (url === undefined) return command !== undefined
  return type ? type !== 'file' : !CATALOG_NAME.test(url.replace(/[?#].*/, ''))
}

/** Where an operation's requests go. */
export function baseUrlOf(
  { tool, source, documentUrl }: CallTarget,
  resolved: ResolvedSource,
): string {
  const { server } = tool.http!
  const place = server && placeOfServer(server, source, documentUrl)
  if (!place) return rootUrlOf(resolved, documentUrl)
  if ('url' in place && !resolved.baseUrl) return place.url
  const root = new URL(rootUrlOf(resolved, documentUrl))
  const url =
    'url' in place
      ? new URL(place.url)
      : new URL(place.path, root.origin + root.pathname.replace(/\/*$/, '/'))
  // The base URL's login and query are credentials, as its headers are.
  return Object.assign(url, {
    username: root.username,
    password: root.password,
    search: root.search,
  }).href
}

/** A fetched document is a third party's, and must not choose where the source's headers go. */
function rootUrlOf({ baseUrl, url }: ResolvedSource, documentUrl: string | undefined): string {
  if (baseUrl) return baseUrl
  if (documentUrl && (!url || new URL(url).origin === new URL(documentUrl).origin))
    return documentUrl
  const message =
    'it needs a baseUrl in the config, since its document names no server at its own origin.'
  throw new ToolsiftError('upstream_failed', message)
}

/** The headers of a plain HTTP request. A person's login is for the MCP server alone. */
export async function headersOf({
  headers,
  bearer,
}: ResolvedSource): Promise<Record<string, string>> {
  if (bearer?.kind !== 'client_credentials') return headers
  return { ...headers, authorization: `Bearer ${await bearer.token()}` }
}
