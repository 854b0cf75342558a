import { checkShape, isObject, type JsonObject } from '../common/json.js'
import { parseExactly, printsAsNumber } from '../common/large-integers.js'
import { resolveLocalRef } from '../tool/schema.js'
import type { JsonSchema } from '../tool/tool.js'

/**
 * Mends the slips that models make, where the schema leaves one reading: JSON as text (`"2"`, or a
 * whole object), and a required field left out that has a default. It copies only what it changes.
 */
export function coerce(args: JsonObject, root: JsonSchema): JsonObject {
  /** The schemas that may apply to a value, through references and choices. */
  function branchesOf(schemas: readonly unknown[]): JsonSchema[] {
    const found = new Set(schemas.filter(isObject))
    for (const { $ref, allOf, anyOf, oneOf } of found) {
      const target = $ref === '#' ? root : resolveLocalRef(root, $ref)
      for (const inner of [target, allOf, anyOf, oneOf].flat())
        if (isObject(inner)) found.add(inner)
    }
    return [...found]
  }

  function visit(given: unknown, schemas: readonly unknown[]): unknown {
    const branches = branchesOf(schemas)
    const value = asOneOf(new Set(branches.flatMap(typesOf)), given)
    if (typeof value !== 'object' || value === null || branches.length === 0) return value

    const before = Object.entries(value)
    const added = isObject(value) ? missingDefaults(value, branches) : []
    const inside = (key: string) => branches.map((branch) => schemaAt(branch, key, isObject(value)))
    const after = [
      ...before.map(([key, inner]) => [key, visit(inner, inside(key))] as const),
      // A default may lead back to its own schema, so it is not searched for more.
      ...added.map(([key, inner]) => {
        const types = new Set(branchesOf(inside(key)).flatMap(typesOf))
        return [key, asOneOf(types, inner)] as const
      }),
    ]
    if (after.every(([, inner], i) => i < before.length && inner === before[i]![1])) return value
    return isObject(value) ? Object.fromEntries(after) : after.map(([, inner]) => inner)
  }

  /** Where the value has a choice of shapes, a field counts only if they agree on it. */
  function missingDefaults(value: JsonObject, branches: JsonSchema[]): [string, unknown][] {
    const shapes = branches.filter(({ properties, required }) => properties || required)
    const requiredBy = ({ required }: JsonSchema) => [required ?? []].flat().map(String)
    const hasChoice = branches.some(({ anyOf, oneOf }) => anyOf || oneOf)
    return [...new Set(shapes.flatMap(requiredBy))].flatMap((key): [string, unknown][] => {
      if (Object.hasOwn(value, key)) return []
      if (hasChoice && !shapes.every((shape) => requiredBy(shape).includes(key))) return []
      const defaults = branchesOf(shapes.map((shape) => schemaAt(shape, key, true)))
        .filter((schema) => schema.default !== undefined)
        .map((schema) => schema.default)
      const isUnique = new Set(defaults.map((it) => JSON.stringify(it))).size === 1
      return isUnique && !mayBeRounded(defaults[0]) ? [[key, defaults[0]]] : []
    })
  }

  return visit(args, [root]) as JsonObject
}

function schemaAt(schema: JsonSchema, key: string, isProperty: boolean): unknown {
  const { properties, additionalProperties, items, prefixItems = items } = schema
  if (!isProperty) return (Array.isArray(prefixItems) && prefixItems[Number(key)]) || items
  return isObject(properties) && Object.hasOwn(properties, key)
    ? properties[key]
    : additionalProperties
}

function typesOf({ type, enum: values, const: constant, properties }: JsonSchema): unknown[] {
  if (type) return [type].flat()
  const listed = Array.isArray(values) ? values : constant === undefined ? [] : [constant]
  return [...listed.map(typeOf), ...(properties ? ['object'] : [])]
}

function typeOf(value: unknown): string {
  if (typeof value === 'bigint' || Number.isInteger(value)) return 'integer'
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value
}

/** The value in one of the wanted types, or else as it is. */
function asOneOf(types: ReadonlySet<unknown>, given: unknown): unknown {
  const fits = (value: unknown) =>
    types.has(typeOf(value)) || (typeOf(value) === 'integer' && types.has('number'))
  const value = typeof given === 'string' && !fits(given) ? readText(given) : given
  if (!fits(value)) return typeof given === 'bigint' && types.has('string') ? String(given) : given
  const isFloat = typeof value === 'bigint' && !types.has('integer') && printsAsNumber(value)
  return isFloat ? Number(value) : value
}

function readText(text: string): unknown {
  try {
    const value = parseExactly(text)
    checkShape(value, 'The text', 'invalid_request')
    return mayBeRounded(value) ? text : value
  } catch {
    return text
  }
}

function mayBeRounded(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER
  return typeof value === 'object' && value !== null && Object.values(value).some(mayBeRounded)
}
