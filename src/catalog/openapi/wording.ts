import { textId } from '../../common/hash.js'
import { PLACEHOLDER } from '../../tool/http-operation.js'
import { cut, DESCRIPTION_LENGTH, listOf, scalarOf, textOf } from './fields.js'
import type { Operation } from './operations.js'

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
  return [...new Set([textOf(tags), ...listOf(tags).map(textOf)])].filter(Boolean)
}

export function descriptionOf(operation: Operation): string {
  const { fields, item, method, path } = operation
  const [summary, details] = [textOf(fields.summary), textOf(fields.description)]
  const lead = details.startsWith(summary.replace(/\.$/, '')) ? '' : sentence(summary)
  const written = [lead, details].filter(Boolean).join(' ')

  const action = spoken(idOf(operation) || `${VERBS.get(method)} ${routeWords(path).join(' ')}`)
  const tags = tagsOf(operation)
  const made = [
    sentence(`${action.charAt(0).toUpperCase()}${action.slice(1)} (${method} ${path})`),
    sentence(textOf(item.summary) || textOf(item.description)),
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
