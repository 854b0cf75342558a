import { basename, dirname } from 'node:path'
import { isObject, type JsonObject } from '../../common/json.js'
import type { Document, JsonPath } from '../document.js'
import { check } from './check.js'
import type { Config } from './config.js'
import { CONFIG_NAMES } from './names.js'
import { sourceSchema } from './schema.js'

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
    const settings = check(sourceSchema, settingsOf(server, type), [...path, name], document)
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
