import { isObject } from '../common/json.js'
import type { JsonSchema } from './tool.js'

/** Keywords that hold a schema or a list of schemas. */
const NESTED = [
  'items',
  'prefixItems',
  'additionalProperties',
  'anyOf',
  'oneOf',
  'allOf',
  'then',
  'else',
  'contains',
  'propertyNames',
]
/** Keywords that hold schemas by name. */
const NAMED = ['properties', 'patternProperties', '$defs', 'definitions']

/**
 * Visits a schema and all schemas inside it, outermost first, with the property name if there is
 * one. `$defs` are visited where they stand and `$ref` is not followed, so a circular one ends.
 */
export function walkSchema(
  root: JsonSchema,
  visit: (schema: JsonSchema, property: string | undefined) => void,
): void {
  const queue: [schema: unknown, property?: string][] = [[root]]
  for (const [schema, property] of queue) {
    if (!isObject(schema)) continue
    visit(schema, property)
    for (const keyword in schema) {
      const value = schema[keyword]
      if (NESTED.includes(keyword)) {
        for (const inner of [value].flat()) queue.push([inner])
      } else if (NAMED.includes(keyword) && isObject(value)) {
        for (const [name, inner] of Object.entries(value)) {
          queue.push(keyword === 'properties' ? [inner, name] : [inner])
        }
      }
    }
  }
}

/** The schema that a `#/…` reference points to inside `root`. */
export function resolveLocalRef(root: JsonSchema, ref: unknown): JsonSchema | undefined {
  if (typeof ref !== 'string' || !ref.startsWith('#/')) return undefined
  let target: unknown = root
  for (const escaped of ref.slice(2).split('/')) {
    const key = escaped.replaceAll('~1', '/').replaceAll('~0', '~')
    if (typeof target !== 'object' || target === null || !Object.hasOwn(target, key))
      return undefined
    target = (target as JsonSchema)[key]
  }
  return isObject(target) ? target : undefined
}

const DEFINITIONS = ['$defs', 'definitions']
const INTO_DEFINITIONS = /^#\/(\$defs|definitions)\/([^/]+)/

/** Some servers give every tool all of their API's definitions, which a model would pay to read. */
export function withoutUnusedDefinitions(root: JsonSchema): JsonSchema {
  const sections = DEFINITIONS.filter((key) => isObject(root[key]))
  if (sections.length === 0) return root
  const { $defs, definitions, ...rest } = root
  const used = new Set<unknown>()
  const queue: object[] = [rest]
  for (const value of queue) {
    for (const [key, inner] of Object.entries(value)) {
      if (typeof inner === 'object' && inner !== null) queue.push(inner)
      if (typeof inner !== 'string') continue
      const pointer = INTO_DEFINITIONS.exec(inner)?.[0]
      const target = pointer && resolveLocalRef(root, pointer)
      // A reference by anchor or address could lead to any of them.
      if (/^\$(ref|dynamicRef)$/.test(key) && !target && !/^#(\/(?!\$?def)|$)/.test(inner))
        return root
      if (target && !used.has(target)) queue.push(target)
      used.add(target)
    }
  }
  const kept = sections.flatMap((key) => {
    const entries = Object.entries(root[key]!).filter(([, schema]) => used.has(schema))
    return entries.length > 0 ? [[key, Object.fromEntries(entries)]] : []
  })
  return { ...rest, ...Object.fromEntries(kept) }
}
