// Reads the MCP servers of an editor's settings. What the editor had switched off stays off, and a
// server with a setting that toolsift cannot honour is left where it is.

import { basename, dirname } from 'node:path'
import { ToolsiftError } from '../../common/errors.js'
import { isObject, type JsonObject, mapLeaves } from '../../common/json.js'
import { someOf } from '../../common/reporting.js'
import type { Document } from '../document.js'
import { checkConfig } from './check.js'
import {
  readSwitchFiles,
  switchFilesOf,
  toolsSwitchedOff,
  toolsSwitchedOn,
  valueAt,
} from './editor-switches.js'
import { type Config, type Editor, sourceSchema } from './schema.js'

/** Where each kind of file keeps its servers. Claude, Cursor, Gemini, Windsurf and Cline share the first. */
const SERVER_PATHS: [path: string[], editor: Editor][] = [
  [['mcpServers'], 'common'],
  [['servers'], 'common'],
  [['mcp', 'servers'], 'common'],
  [['mcp_servers'], 'codex'],
  [['context_servers'], 'common'],
  [['mcp'], 'opencode'],
]
const TYPES = /^(stdio|local|remote|sse|http|streamable[-_]?http)$/i
/** An editor runs the servers of these folders' files in the project. */
const SETTINGS_FOLDER =
  /(^|[\\/])\.(vscode|cursor|gemini|qwen|codex|zed|roo|amazonq|opencode|kiro[\\/]settings)$/

/** Labels, and switches that have been read already. */
const NOT_SETTINGS =
  /^(type|transport(Type)?|disabled|enabled|name|description|version|gallery|source|icon|comments?|notes?|[$_/#].*)$/
/** Without these the server works the same, and at most asks more often. */
const DISPENSABLE =
  /^(autoApprove|alwaysAllow|trust|timeout|dev|alwaysLoad|watchPaths|required|(tool|startup)_timeout_(sec|ms))$/

export async function readEditorFile(document: Document, file: string): Promise<Config> {
  const [path, editor] =
    SERVER_PATHS.find(([keys]) => holdsServers(valueAt(document.value, keys))) ??
    SERVER_PATHS.find(([keys]) => isObject(valueAt(document.value, keys))) ??
    []
  if (!path) {
    const keys = someOf(Object.keys(document.value as JsonObject).map((key) => JSON.stringify(key)))
    const message = `${file} has no servers under its keys, ${keys}. An editor's file lists them under "mcpServers" or the like, and a config under "sources".`
    throw new ToolsiftError('invalid_catalog', message)
  }
  const config: Config = {
    file,
    switchFiles: switchFilesOf(file),
    editor,
    sources: [],
    overlays: [],
    profiles: new Map(),
    warnings: [],
  }
  const folder = dirname(file).replace(SETTINGS_FOLDER, '') || '.'
  const settingsFiles = [document.value, ...(await readSwitchFiles(config.switchFiles!))]
  const isGemini =
    editor === 'common' && path[0] === 'mcpServers' && /^settings\./.test(basename(file))

  for (const [name, server] of Object.entries(valueAt(document.value, path) as JsonObject)) {
    if (
      !isObject(server) ||
      /^true$/i.test(`${server.disabled}`) ||
      /^false$/i.test(`${server.enabled}`)
    )
      continue
    const warn = (text: string) =>
      config.warnings.push(`${document.locate([...path, name])}: ${text}`)
    const switchedOff = settingsFiles.flatMap((settings) =>
      toolsSwitchedOff(settings, name, server),
    )
    const switchedOn = toolsSwitchedOn(document.value, name)
    if (switchedOff.includes('*') || switchedOn?.length === 0) {
      warn(`skipped "${name}", since the editor’s settings switch it off. Leave it in the editor.`)
      continue
    }
    // OpenCode merges its files, so an entry may only switch on another file's server.
    if (editor === 'opencode' && !server.command && !server.url) {
      warn(`skipped "${name}", since it is defined in another file. Leave it in the editor.`)
      continue
    }
    const type = server.type ?? server.transport ?? server.transportType
    if (typeof type === 'string' && !TYPES.test(type)) {
      warn(`skipped "${name}", since type "${type}" is not supported. Leave it in the editor.`)
      continue
    }
    const { settings, others } = settingsOf(
      withOwnVariables(
        { ...server, ...(switchedOn && { enabledTools: switchedOn }) },
        editor!,
        isGemini,
      ),
      switchedOff,
    )
    const needed = others.filter((key) => !DISPENSABLE.test(key))
    if (needed.length > 0) {
      warn(
        `skipped "${name}", since toolsift cannot carry over its ${needed.join(', ')}. Leave it in the editor.`,
      )
      continue
    }
    if (others.length > 0)
      config.ignored = [...(config.ignored ?? []), `${name}: ${others.join(', ')}`]
    const given = withoutBlanks({ ...settings, type: type === 'sse' ? type : undefined })
    config.sources.push({
      ...checkConfig(sourceSchema, given, [...path, name], document),
      name,
      folder,
    })
  }
  return config
}

const holdsServers = (value: unknown) =>
  isObject(value) && Object.values(value).some((it) => isObject(it) && Object.keys(it).length > 0)

/** A server's settings under toolsift's names, and the names of those that have none. */
function settingsOf(server: JsonObject, switchedOff: string[]) {
  // Zed once nested the command's settings, and OpenCode writes the command and its arguments as one list.
  const { path: command, ...nested } = isObject(server.command)
    ? server.command
    : { path: server.command }
  const left: JsonObject = { ...server, ...nested, command }
  function take(...keys: string[]): unknown[] {
    const values = keys
      .map((key) => left[key])
      .filter((value) => value !== undefined && value !== null)
    for (const key of keys) delete left[key]
    return values
  }
  const merged = (...records: unknown[]) => withoutBlanks(Object.assign({}, ...records))
  const variable = (name: unknown) => `\${${name}}`

  const [program, ...first] = take('command').flat()
  const args = [...first, ...take('args').flat()]
  const lists = take('includeTools', 'enabled_tools', 'enabledTools', 'allowedTools', 'tools')
  const excluded = [
    ...take('disabledTools', 'excludeTools', 'disabled_tools').flat(),
    ...switchedOff,
  ]
  if (lists.length > 1 || !lists.every(Array.isArray)) left['lists of tools'] = true
  const filters = {
    // Gemini lets an entry give arguments after the name.
    includeTools: [lists[0]].filter(Array.isArray)[0]?.map((it) => String(it).replace(/\(.*/, '')),
    excludeTools: excluded.length > 0 ? [...new Set(excluded)] : undefined,
  }
  const settings = program
    ? {
        command: program,
        args: args.length > 0 ? args : undefined,
        cwd: take('cwd')[0],
        env: merged(
          ...take('env_vars')
            .flat()
            .map((name) => ({ [String(name)]: `\${${name}:-}` })),
          ...take('env', 'environment'),
        ),
      }
    : {
        url: take('httpUrl', 'url', 'serverUrl')[0],
        headers: merged(
          ...take('headers', 'http_headers'),
          ...take('env_http_headers').map((names) => mapLeaves(names, variable)),
          ...take('bearer_token_env_var').map((name) => ({
            Authorization: `Bearer ${variable(name)}`,
          })),
        ),
      }
  const others = Object.keys(left).filter(
    (key) => !NOT_SETTINGS.test(key) && !isBlank(left[key], key),
  )
  if (/\{file:|\$\{(command|config):/.test(JSON.stringify(settings)))
    others.push('values from files or commands')
  if (
    !program &&
    !('url' in settings && settings.url) &&
    Object.keys(server).some((key) => /^(source|settings)$/.test(key))
  )
    others.push('extension')
  return { settings: { ...settings, ...filters }, others }
}

/** An empty `oauth` still asks for a sign-in. */
function isBlank(value: unknown, key: string): boolean {
  if (typeof value !== 'object' || value === null) return !value
  return key !== 'oauth' && Object.keys(value).length === 0
}

function withoutBlanks(record: JsonObject): JsonObject | undefined {
  const entries = Object.entries(record).filter(
    ([, value]) => value !== undefined && value !== null,
  )
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

/** Rewrites an editor's way to name a variable as `${NAME}`. Codex has none, so there a `${` is plain text. */
function withOwnVariables(server: JsonObject, editor: Editor, isGemini: boolean): JsonObject {
  return mapLeaves(server, (text) => {
    if (typeof text !== 'string') return text
    if (isGemini) return text.replace(/\$([A-Za-z_]\w*)/g, (_, name) => `\${${name}}`)
    if (editor === 'common') return text
    const plain = text.replaceAll('${', () => '$${')
    return editor === 'codex' ? plain : plain.replace(/\{env:(\w+)\}/g, (_, name) => `\${${name}}`)
  })
}
