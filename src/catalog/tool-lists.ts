import { ToolsiftError } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import { isObject } from '../common/json.js'
import type { Tool } from '../tool/tool.js'
import { checkToolCount, type PlacedTool } from './catalog.js'
import type { Document, JsonPath } from './document.js'
import { guardsOf, misspellingOf, readTool, SCHEMA_KEYS, TOOL_KEYS } from './read-tool.js'

/** What one file or reply holds. Its tools are checked, and not yet named. */
export interface Contents {
  tools: PlacedTool<Tool>[]
  /** The server that its OpenAPI documents name, if they agree. */
  baseUrl?: string
  /** The files that its `$ref`s read. */
  fragments: string[]
  warnings: string[]
}

export function isOpenApi({ value }: Document): boolean {
  return isObject(value) && ('openapi' in value || 'swagger' in value)
}

interface ReadOptions {
  /** The folder that `$ref`s may read. Without one they read nothing. */
  root?: string
  /** Hears of each faulty tool, which is then left out. Without it, one fails the whole file. */
  onBadTool?(error: unknown): void
}

export async function readContents(
  documents: readonly Document[],
  file: string,
  { root, onBadTool }: ReadOptions = {},
): Promise<Contents> {
  const contents: Contents = { tools: [], fragments: [], warnings: [] }
  const servers = new Set<string | undefined>()
  let skipped = 0
  for (const document of documents) {
    if (isOpenApi(document)) {
      const { toolsFromOpenApi } = await import('./openapi/index.js')
      const { tools, baseUrl, files, warnings } = await toolsFromOpenApi(document, {
        file,
        root,
        onBadTool,
      })
      contents.tools = contents.tools.concat(tools)
      servers.add(baseUrl)
      contents.fragments.push(...files)
      contents.warnings.push(...warnings)
      continue
    }
    const entries = entriesOf(document, documents.length > 1 || JSON_LINES.test(file))
    checkToolCount(contents.tools.length + entries.length, file)
    for (const { value, path } of entries) {
      const place = () => document.locate(path)
      try {
        const tool = readTool(value, place)
        if (tool) contents.tools.push({ tool, place })
        else skipped++
      } catch (error) {
        if (!onBadTool) throw error
        onBadTool(error)
      }
    }
  }
  if (servers.size === 1) contents.baseUrl = [...servers][0]
  if (skipped > 0) {
    contents.warnings.push(
      `${file}: skipped ${skipped} of the provider's own entries, such as hosted tools.`,
    )
  }
  return contents
}

/** What stands where a tool should, not yet checked. */
export interface Entry {
  value: unknown
  path: JsonPath
}

/** A file that is well formed, but something other than a catalog. */
export class OtherKindOfFile extends ToolsiftError {}

/** Keys that hold a list of tools: MCP's and most requests', OpenAI's older one, and Gemini's. */
const LIST_KEYS = ['tools', 'functions', 'functionDeclarations', 'function_declarations']
/** Keys that wrap a list: a JSON-RPC reply, and a Bedrock request. */
const ENVELOPE_KEYS = ['result', 'toolConfig']

const JSON_LINES = /\.(jsonl|ndjson)$/i

/**
 * Finds the tools in any provider's list, request or reply.
 *
 * @param isItem The document is one of many, so like a list's item it needs only a name.
 */
function entriesOf(document: Document, isItem: boolean): Entry[] {
  const { value } = document
  const holdsList = isObject(value) && LIST_KEYS.some((key) => Array.isArray(value[key]))
  if (
    isItem &&
    isObject(value) &&
    typeof value.name === 'string' &&
    !holdsList &&
    !value.discoveryVersion
  )
    return [{ value, path: [] }]
  const other = otherKindOf(value)
  if (!other) return unwrap(value, [], document)
  const message = `${document.locate([])}: this is not a list of tools. ${other}`
  throw new OtherKindOfFile('invalid_catalog', message)
}

function unwrap(value: unknown, path: JsonPath, document: Document): Entry[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => unwrap(item, [...path, i], document))
  const key = isObject(value) && innerKey(value)
  if (!key) return [{ value, path }]
  if (LIST_KEYS.includes(key) && !Array.isArray(value[key])) {
    throw fault(document, [...path, key], `"${key}" must be a list.`)
  }
  for (const written of Object.keys(value)) {
    const misspelling = misspellingOf(written)
    if (misspelling) throw fault(document, [...path, written], `${misspelling}.`)
  }

  // A named group, such as a server or an OpenAI namespace, is the source of its tools.
  const source = [value.source, path.length > 0 && value.name].find(
    (name) => typeof name === 'string',
  )
  const shared = Object.entries(value).filter(([key]) => isSharedByGroup(key, value[key]))
  const inherit = (tool: JsonObject) => ({
    ...Object.fromEntries(shared),
    ...tool,
    source: tool.source || source,
    ...guardsOf(value, tool),
  })
  return unwrap(value[key], [...path, key], document).map((entry) =>
    isObject(entry.value) && (source || value.scopes || shared.length > 0)
      ? { ...entry, value: inherit(entry.value) }
      : entry,
  )
}

/** Filters and profiles go by these too. In a request, `system` is a prompt. */
function isSharedByGroup(key: string, value: unknown): boolean {
  return key === 'system'
    ? value === true
    : ['approval', 'purposes', 'category', 'tags'].includes(key)
}

function fault(document: Document, path: JsonPath, what: string): ToolsiftError {
  return new ToolsiftError('invalid_catalog', `${document.locate(path)}: ${what}`)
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

const asOpenApi = (format: string, how: string) =>
  `It is ${format}. Convert it to OpenAPI first, ${how}.`

/** Other ways to describe an API, which people mistake for OpenAPI. */
const OTHER_FORMATS: [isIt: (value: JsonObject) => unknown, advice: string][] = [
  [
    ({ info, item, collection, collections, order, requests }) =>
      (isObject(info) && Array.isArray(item)) ||
      (isObject(collection) && 'item' in collection) ||
      Array.isArray(collections ?? (order && requests)),
    asOpenApi('a Postman collection', 'in Postman or with the postman-to-openapi package'),
  ],
  [
    ({ kind, discoveryVersion }) => discoveryVersion || String(kind).startsWith('discovery#'),
    asOpenApi('a Google API discovery document', 'as with the google-discovery-to-swagger package'),
  ],
  [
    ({ __export_format, type }) => __export_format || String(type).includes('insomnia.rest'),
    asOpenApi('an Insomnia export', 'as with an Insomnia plugin'),
  ],
  [
    ({ log }) => isObject(log) && Array.isArray(log.entries),
    asOpenApi('a HAR recording', 'as with the har-to-openapi package'),
  ],
  [
    ({ asyncapi, openrpc, __schema, data }) =>
      asyncapi || openrpc || __schema || (isObject(data) && data.__schema),
    'It is an AsyncAPI, OpenRPC or GraphQL schema. Put an MCP server in front of that API, and name the server as a source.',
  ],
]

/** What a document seems to be, unless it holds tools. */
function otherKindOf(value: unknown): string | undefined {
  if (Array.isArray(value)) return undefined
  if (!isObject(value))
    return 'Expected JSON, JSON Lines or YAML with an array of tools, {"tools": […]} or one tool.'
  const [, advice] = OTHER_FORMATS.find(([isIt]) => isIt(value)) ?? []
  if (advice) return advice
  if (isConfig(value)) return 'If it is a config, name it with --config.'
  if ('query' in value && 'tools' in value) return 'It holds labelled queries.'
  if (innerKey(value) || isOneTool(value)) return undefined
  if (value.jsonrpc && value.error) return 'It is a JSON-RPC error reply.'
  const keys = Object.keys(value)
    .slice(0, 5)
    .map((key) => JSON.stringify(key.slice(0, 40)))
  return `Expected an array of tools, {"tools": […]} or one tool, and found an object with ${keys.join(', ') || 'no keys'}.`
}
