import { basename, dirname } from 'node:path'
import * as z from 'zod'
import { ToolsiftError } from '../../common/errors.js'
import type { JsonObject } from '../../common/json.js'
import { isObject } from '../../common/json.js'
import { profileSchema } from '../../schema/requests.js'
import type { CatalogOptions } from '../catalog.js'
import type { Document, JsonPath } from '../document.js'
import { CONFIG_NAMES, readDocuments } from '../files.js'
import { checkConfig } from './check.js'
import type { Config, Source } from './schema.js'
import { configSchema, overlaySchema, sourceSchema } from './schema.js'

const outline = configSchema(z.unknown(), z.unknown(), z.unknown())
const sourceName = z.string().regex(/\S/, 'a source needs a name').max(256)
/** `toolsift mcp`, whether run directly, by `npx`, by `node` or in a shell. */
const OWN_GATEWAY = /(^|[\s/\\"'])toolsift(@\S*|\.(js|cmd|exe))?["']?\s+(--\s+)?mcp(\s|["']|$)/

/** Reads and checks `config` and `sources`. Nothing is started or fetched, and no variable is read. */
export async function readConfig({
  config: given = {},
  sources,
}: Pick<CatalogOptions, 'config' | 'sources'>): Promise<Config> {
  const config =
    typeof given === 'string'
      ? await readConfigFile(given)
      : readOwnFormat({ value: given, locate: () => 'config' })

  for (const source of readOwnFormat({ value: { sources }, locate: () => 'options' }).sources) {
    if (config.sources.some(({ name }) => name === source.name)) {
      const message = `The source "${source.name}" is defined both in the config and in code.`
      throw new ToolsiftError('invalid_catalog', message)
    }
    config.sources.push(source)
  }
  // The gateway would start itself as a source, without end.
  return { ...config, sources: config.sources.filter((source) => !isOwnGateway(source)) }
}

async function readConfigFile(file: string): Promise<Config> {
  const [document, second] = await readDocuments(file, { isConfig: true })
  if (second) {
    const message = `${second.locate([])}: a config is one document, and this starts another.`
    throw new ToolsiftError('invalid_catalog', message)
  }
  return readEditorFile(document!, file) ?? readOwnFormat(document!, file)
}

function readOwnFormat(document: Document, file?: string): Config {
  checkConfig(outline, document.value, [], document)
  const entries = (section: string) =>
    Object.entries((document.value as Record<string, JsonObject | null>)[section] ?? {})
  const folder = file ? dirname(file) : '.'
  return {
    file,
    sources: entries('sources').map(([name, value]) => {
      const settings = typeof value === 'function' ? { load: value } : value
      checkConfig(sourceName, name, ['sources', name], document)
      return { ...checkConfig(sourceSchema, settings, ['sources', name], document), name, folder }
    }),
    overlays: entries('tools').map(([pattern, value]) => ({
      pattern,
      settings: checkConfig(overlaySchema, value, ['tools', pattern], document),
      place: () => document.locate(['tools', pattern]),
    })),
    profiles: new Map(
      entries('profiles').map(([name, value]) => [
        name,
        checkConfig(profileSchema, value, ['profiles', name], document),
      ]),
    ),
    warnings: [],
  }
}

function isOwnGateway({ command, args = [] }: Source): boolean {
  return command !== undefined && OWN_GATEWAY.test([command, ...args].join(' '))
}

/** Claude's and Cursor's key, VS Code's, and the one in VS Code's `settings.json`. */
const SERVER_PATHS = [['mcpServers'], ['servers'], ['mcp', 'servers']]
const OWN_KEYS = ['sources', 'tools', 'profiles']
const TYPES = /^(stdio|local|sse|http|streamable[-_]?http)$/i

/** The servers of an editor's MCP file, or undefined if the document is not one. */
export function readEditorFile(document: Document, file: string): Config | undefined {
  const { value } = document
  // Foreign keys are ignored here, so a file with overlays must not be taken for an editor's.
  const isOwn = CONFIG_NAMES.some((name) => name === basename(file))
  if (isOwn || !isObject(value) || OWN_KEYS.some((key) => isObject(value[key]))) return undefined
  const path = SERVER_PATHS.find((keys) => isObject(valueAt(value, keys)))
  if (!path) return undefined

  const config: Config = {
    file,
    isEditorFile: true,
    sources: [],
    overlays: [],
    profiles: new Map(),
    warnings: [],
  }
  // An editor runs these files' servers in the project, not in its own settings folder.
  const folder = dirname(file).replace(/(^|[\\/])\.(vscode|cursor)$/, '') || '.'
  for (const [name, server] of Object.entries(valueAt(value, path) as JsonObject)) {
    if (!isObject(server) || server.disabled === true || server.enabled === false) continue
    const type = server.type ?? server.transport
    if (typeof type === 'string' && !TYPES.test(type)) {
      const place = document.locate([...path, name])
      config.warnings.push(`${place}: skipped "${name}", since type "${type}" is not supported.`)
      continue
    }
    const settings = checkConfig(sourceSchema, settingsOf(server, type), [...path, name], document)
    config.sources.push({ ...settings, name, folder })
  }
  return config
}

function settingsOf(server: JsonObject, type: unknown): JsonObject {
  const { command, args, env, cwd, headers } = server
  const url = server.url ?? server.serverUrl ?? server.httpUrl
  const settings = command
    ? { command, args, env: withoutNulls(env), cwd }
    : { url, headers, type: type === 'sse' ? type : undefined }
  return withoutNulls(settings) as JsonObject
}

function withoutNulls(value: unknown): unknown {
  if (!isObject(value)) return value
  return Object.fromEntries(Object.entries(value).filter(([, inner]) => (inner ?? null) !== null))
}

function valueAt(root: unknown, path: JsonPath): unknown {
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), root)
}
