import { ToolsiftError } from '../common/errors.js'
import { isObject, type JsonObject } from '../common/json.js'
import type { Document, JsonPath } from './document.js'
import { SCHEMA_KEYS, TOOL_KEYS } from './read-tool.js'

/** What stands where a tool should, not yet checked. */
export interface Entry {
  value: unknown
  path: JsonPath
}

/** Keys that hold a list of tools: MCP's and most requests', OpenAI's older one, and Gemini's. */
const LIST_KEYS = ['tools', 'functions', 'functionDeclarations', 'function_declarations']
/** Keys that wrap a list: a JSON-RPC reply, and a Bedrock request. */
const ENVELOPE_KEYS = ['result', 'toolConfig']

/** Finds the tools in any provider's list, request or reply. */
export function entriesOf(document: Document): Entry[] {
  const { value } = document
  if (isObject(value) && isConfig(value)) {
    const message = `${document.locate([])}: this is not a list of tools. If it is a config, name it with --config.`
    throw new ToolsiftError('invalid_catalog', message)
  }
  if (!Array.isArray(value) && !(isObject(value) && (innerKey(value) || isOneTool(value)))) {
    const message = `${document.locate([])}: this is not a list of tools. ${whatItIs(value)}`
    throw new ToolsiftError('invalid_catalog', message)
  }
  return unwrap(value, [], document)
}

function unwrap(value: unknown, path: JsonPath, document: Document): Entry[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => unwrap(item, [...path, i], document))
  const key = isObject(value) && innerKey(value)
  if (!key) return [{ value, path }]
  if (LIST_KEYS.includes(key) && !Array.isArray(value[key])) {
    throw new ToolsiftError(
      'invalid_catalog',
      `${document.locate([...path, key])}: "${key}" must be a list.`,
    )
  }
  // A named group, such as a server or an OpenAI namespace, is the source of its tools.
  const group = [value.source, path.length > 0 && value.name].find(
    (name) => typeof name === 'string',
  )
  const inherited = {
    ...(group && { source: group }),
    ...('scopes' in value && { scopes: value.scopes }),
  }
  return unwrap(value[key], [...path, key], document).map((entry) =>
    isObject(entry.value) ? { ...entry, value: inherit(entry.value, inherited) } : entry,
  )
}

function inherit(tool: JsonObject, group: JsonObject): JsonObject {
  const scopes = [group.scopes, tool.scopes]
    .flat()
    .filter((scope) => scope !== undefined && scope !== null)
  return { ...group, ...tool, scopes }
}

function innerKey(value: JsonObject): string | undefined {
  if (SCHEMA_KEYS.some((key) => key in value)) return undefined
  return LIST_KEYS.find((key) => key in value) ?? ENVELOPE_KEYS.find((key) => isObject(value[key]))
}

function isConfig(value: JsonObject): boolean {
  if (LIST_KEYS.some((key) => Array.isArray(value[key])) || isOneTool(value)) return false
  return ['mcpServers', 'servers', 'sources', 'tools', 'profiles'].some((key) =>
    isObject(value[key]),
  )
}

/** Stricter than a list's items, so that a `package.json` is not taken for a tool. */
function isOneTool(value: JsonObject): boolean {
  const keys = Object.keys(value)
  const hasToolKey = [...SCHEMA_KEYS, 'function', 'toolSpec'].some((key) => key in value)
  return hasToolKey || (keys.length > 0 && keys.every((key) => TOOL_KEYS.includes(key)))
}

function whatItIs(value: unknown): string {
  if (!isObject(value))
    return 'Expected JSON, JSON Lines or YAML with an array of tools, {"tools": […]} or one tool.'
  if (value.jsonrpc && value.error) return 'It is a JSON-RPC error reply.'
  const keys = Object.keys(value)
    .slice(0, 5)
    .map((key) => JSON.stringify(key.slice(0, 40)))
  return `Expected an array of tools, {"tools": […]} or one tool, and found an object with ${keys.join(', ') || 'no keys'}.`
}
