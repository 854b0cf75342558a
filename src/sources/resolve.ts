import { homedir } from 'node:os'
import { basename, resolve, sep } from 'node:path'
import type { Variables } from '../catalog/catalog.js'
import type { HeadersFor, Source } from '../catalog/config/schema.js'
import { CATALOG_NAME } from '../catalog/files.js'
import { ToolsiftError } from '../common/errors.js'
import type { NamedTool } from '../tool/tool.js'
import { namesACredential, type Secrets } from './secrets.js'

/** A source with its variables filled in. Nothing of it may be shown without hiding `secrets`. */
export interface ResolvedSource extends Omit<Source, 'headers'> {
  headers: Record<string, string>
  secrets: Secrets
}

export interface ResolveOptions {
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

/** Whether a header, variable or flag of this name is likely to hold a credential. */
export const namesASecret = (name: string) =>
  /token|secret|passw|key|auth|credential|cookie|(^|[_-])(pat|pass|pwd|dsn)$/i.test(name)

export const variableName = (text: string) => text.replace(/\W+/g, '_').toUpperCase()

/** Fills in a source's `${…}` and headers. Throws if a variable has no value. */
export async function resolveSource(
  source: Source,
  { variables = fromEnvironment, caller }: ResolveOptions = {},
): Promise<ResolvedSource> {
  const folder = resolve(source.folder)
  const secrets = new Map<string, string>()

  async function lookUp([, kind, id, fallback]: RegExpMatchArray): Promise<string> {
    if (id === undefined) return '${'
    if (!kind && BUILT_IN.has(id)) return BUILT_IN.get(id)!(folder)
    const name = nameOf(kind, id)
    const value = await variables(name)
    if (value) secrets.set(value, `\${${name}}`)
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
  for (const [name, value] of Object.entries({ ...env, ...headers })) {
    const label = secrets.get(value)
    const saysMore = label ? namesACredential(name) && !namesACredential(label) : namesASecret(name)
    if (saysMore) secrets.set(value, `[${name}]`)
  }
  return {
    ...source,
    url: url && (await fill(url)),
    baseUrl: baseUrl && (await fill(baseUrl)),
    command: command && (await fill(command)),
    args: await Promise.all(args.map(fill)),
    cwd: resolve(folder, await fill(cwd)),
    env,
    headers,
    secrets,
  }
}

/** Where a resolved source's MCP server is. Undefined for a file or function. */
export function mcpAddressOf(source: ResolvedSource): McpAddress | undefined {
  const { command, args, env, cwd, url, type, headers, secrets } = source
  if (command !== undefined) return { command, args, env, cwd, secrets }
  return url === undefined || type === 'file' ? undefined : { url, type, headers, secrets }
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
  /** Added to a minimal environment, such as `PATH` and `HOME`. Nothing else is inherited. */
  env?: Record<string, string>
  cwd?: string
  secrets?: Secrets
}

export interface UrlAddress {
  url: string
  /** Default: streamable HTTP, then SSE if the server refuses that. */
  type?: 'http' | 'sse'
  headers?: Record<string, string>
  secrets?: Secrets
}

export type McpAddress = CommandAddress | UrlAddress

/** An imported tool, and where its calls go. */
export interface CallTarget {
  tool: NamedTool
  source: Source
  /** The server that the source's OpenAPI document names. */
  documentUrl?: string
}

/** A file may describe tools with no server behind them. */
export function canRun({ tool, source, documentUrl }: CallTarget): boolean {
  const { command, url, type, baseUrl } = source
  if (tool.http) return (baseUrl ?? documentUrl ?? url) !== undefined
  if (url === undefined) return command !== undefined
  return type ? type !== 'file' : !CATALOG_NAME.test(url.replace(/[?#].*/, ''))
}

/** A fetched document is a third party's, and must not choose where the source's headers go. */
export function baseUrlOf(
  { baseUrl, url }: ResolvedSource,
  documentUrl: string | undefined,
): string {
  if (baseUrl) return baseUrl
  if (documentUrl && (!url || new URL(url).origin === new URL(documentUrl).origin))
    return documentUrl
  const message =
    'it needs a baseUrl in the config, since its document names no server at its own origin.'
  throw new ToolsiftError('upstream_failed', message)
}
