import { ToolsiftError } from '../../common/errors.js'
import { textId } from '../../common/hash.js'
import { isObject, type JsonObject } from '../../common/json.js'
import { HTTP_METHODS, PLACEHOLDER } from '../../tool/http-operation.js'
import type { Document } from '../document.js'
import { cut, DESCRIPTION_LENGTH, listOf, objectOf, scalarOf, trimmedText } from './fields.js'
import type { References } from './references.js'

export interface Operation {
  /** In upper case. */
  method: string
  path: string
  /** The operation as the spec wrote it. */
  fields: JsonObject
  /** The path's own entry, which its operations share. */
  item: JsonObject
  place: () => string
}

/** The spec, if it is of a version that can be read. */
export function specOf(document: Document): JsonObject {
  const spec = objectOf(document.value)
  const key = 'openapi' in spec ? 'openapi' : 'swagger'
  if (/^[23](\.|$)/.test(scalarOf(spec[key]))) return spec
  throw new ToolsiftError(
    'invalid_catalog',
    `${document.locate([key])}: "${key}" must be a version: OpenAPI 3.0 or 3.1, or Swagger 2.0.`,
  )
}

export function operationsOf(document: Document, references: References): Operation[] {
  const { paths } = objectOf(document.value)
  if (paths !== undefined && paths !== null && !isObject(paths)) {
    const message = `${document.locate(['paths'])}: "paths" must be an object.`
    throw new ToolsiftError('invalid_catalog', message)
  }
  return Object.entries(references.follow(paths) ?? {}).flatMap(([key, written]) => {
    const item = (!key.startsWith('x-') && references.follow(written)) || {}
    return Object.entries(item).flatMap(([verb, operation]) => {
      const method = HTTP_METHODS.find((known) => known === verb.toUpperCase())
      if (!method) return []
      const path = key.startsWith('/') ? key : `/${key}`
      const fields = references.follow(operation) ?? {}
      return [{ method, path, fields, item, place: () => document.locate(['paths', key, verb]) }]
    })
  })
}

/** The first server that the spec gives a whole address for. */
export function baseUrlOf(spec: JsonObject): string | undefined {
  const servers = serversOf(spec)
  if (trimmedText(spec.host)) {
    const schemes = listOf(spec.schemes)
    const scheme = schemes.includes('http') && !schemes.includes('https') ? 'http' : 'https'
    servers.push(`${scheme}://${trimmedText(spec.host)}${trimmedText(spec.basePath)}`)
  }
  return servers.find(isWholeUrl)
}

/** The server of an operation or of its path, unless it can be sent to the document's. */
export function ownServerOf({ fields, item }: Operation, spec: JsonObject): string | undefined {
  const own = [serversOf(fields), serversOf(item)].find((servers) => servers.length > 0) ?? []
  const bare = (url: string) => url.replace(/\/+$/, '')
  const root = baseUrlOf(spec) ?? serversOf(spec)[0]
  if (root !== undefined && own.some((url) => bare(url) === bare(root))) return undefined
  return own.find(isWholeUrl) ?? own[0]
}

function serversOf({ servers }: JsonObject): string[] {
  return listOf(servers).flatMap((server) => {
    const { url, variables } = objectOf(server)
    const filled = trimmedText(url).replace(PLACEHOLDER, (placeholder, name) =>
      scalarOf(objectOf(objectOf(variables)[name]).default ?? placeholder),
    )
    return filled || []
  })
}

const isWholeUrl = (url: string) => /^https?:\/\/[^{}]+$/i.test(url) && URL.canParse(url)

const VERBS = new Map([
  ['GET', 'get'],
  ['HEAD', 'check'],
  ['POST', 'post'],
  ['PUT', 'set'],
  ['PATCH', 'update'],
  ['DELETE', 'delete'],
  ['OPTIONS', 'options of'],
])
const NAME_LENGTH = 256
const HASH_LENGTH = 6

/**
 * Each operation's id, or a name made of its method and path. Where several would share a name,
 * every one of them gives it up, so that no name depends on the order of the spec.
 */
export function namesOf(operations: readonly Operation[]): string[] {
  const ids = operations.map((operation) => idOf(operation) || routeName(operation))
  const routes = whereShared(ids, (i) => routeName(operations[i]!))
  return whereShared(routes, (i) => {
    const { method, path } = operations[i]!
    return `${routes[i]}_${textId(`${method} ${path}`).slice(0, HASH_LENGTH)}`
  })
}

export function idOf({ fields: { operationId } }: Operation): string {
  const id = scalarOf(operationId)
  return id.slice(0, NAME_LENGTH)
}

export function tagsOf({ fields: { tags } }: Operation): string[] {
  return [...new Set([trimmedText(tags), ...listOf(tags).map(trimmedText)])].filter(Boolean)
}

export function descriptionOf(operation: Operation): string {
  const { fields, item, method, path } = operation
  const [summary, details] = [trimmedText(fields.summary), trimmedText(fields.description)]
  const lead = details.startsWith(summary.replace(/\.$/, '')) ? '' : sentence(summary)
  const written = [lead, details].filter(Boolean).join(' ')

  const action = spoken(idOf(operation) || `${VERBS.get(method)} ${routeWords(path).join(' ')}`)
  const tags = tagsOf(operation)
  const made = [
    sentence(`${action.charAt(0).toUpperCase()}${action.slice(1)} (${method} ${path})`),
    sentence(trimmedText(item.summary) || trimmedText(item.description)),
    tags.length > 0 && `Part of: ${tags.map(spoken).join(', ')}.`,
  ]
  const text = written || made.filter(Boolean).join(' ')
  return cut(fields.deprecated === true ? `Deprecated. ${text}` : text, DESCRIPTION_LENGTH)
}

function whereShared(names: string[], instead: (index: number) => string): string[] {
  const counts = new Map<string, number>()
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1)
  return names.map((name, i) => (counts.get(name) === 1 ? name : instead(i)))
}

/** `GET /users/{id}/keys` gives `get_users_by_id_keys`. */
function routeName({ method, path }: Operation): string {
  return [method.toLowerCase(), ...routeWords(path)].join('_').slice(0, NAME_LENGTH)
}

function routeWords(path: string): string[] {
  return path.replace(PLACEHOLDER, ' by $1 ').match(/[\p{L}\p{M}\p{N}]+/gu) ?? ['root']
}

function spoken(identifier: string): string {
  const words = identifier.replace(/(?<=[\p{Ll}\p{N}])(?=\p{Lu})|[_\-./]+/gu, ' ')
  return words.trim().toLowerCase()
}

function sentence(text: string): string {
  return text === '' || /[.!?。:]$/.test(text) ? text : `${text}.`
}
