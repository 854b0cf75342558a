import { checkShape, isObject, type JsonObject } from '../common/json.js'
import { isLargeNumber, parseExactly, printsAsNumber } from '../common/large-integers.js'
import { resolveLocalRef } from '../tool/schema.js'
import type { JsonSchema } from '../tool/tool.js'

/** The schemas that may apply to a value, through references and choices. A choice whose tag it lacks is left out. */
function branchesIn(root: JsonSchema, schemas: readonly unknown[], value?: unknown): JsonSchema[] {
  const resolved = ({ $ref }: JsonSchema) => ($ref === '#' ? root : resolveLocalRef(root, $ref))
  const found = new Set(schemas.filter(isObject))
  for (const schema of found) {
    const choices = [schema.anyOf, schema.oneOf]
      .flat()
      .filter(isObject)
      .filter((it) => !hasOtherTag(resolved(it) ?? it, value))
    for (const inner of [resolved(schema), schema.allOf, schema.then, schema.else, choices].flat())
      if (isObject(inner)) found.add(inner)
  }
  return [...found]
}

const listedIn = (schema: JsonSchema): unknown[] | undefined =>
  Array.isArray(schema.enum) ? schema.enum : 'const' in schema ? [schema.const] : undefined

function hasOtherTag({ properties }: JsonSchema, value: unknown): boolean {
  if (!isObject(value) || !isObject(properties)) return false
  return Object.entries(properties).some(([key, schema]) => {
    const listed = isObject(schema) && typeof value[key] === 'string' && listedIn(schema)
    return listed && !listed.map(String).includes(value[key] as string)
  })
}

/** Whether the schema has the value at this path as a floating-point number, and not as an integer. */
export function isFloatAt(root: JsonSchema, path: readonly string[]): boolean {
  const schemas = path.reduce<unknown[]>(
    (outer, key) =>
      branchesIn(root, outer).flatMap((it) =>
        [true, false].flatMap((isProperty) => schemasAt(it, key, isProperty)),
      ),
    [root],
  )
  const types = branchesIn(root, schemas).flatMap((it) => typesOf(it))
  return types.includes('number') && !types.includes('integer')
}

/** A default may lead back to its own schema. */
const DEFAULTS_DEEP = 4

/**
 * Mends the slips that models make, where the schema leaves one reading: JSON as text (`"2"`, or a
 * whole object), and a required field left out that has a default. It copies only what it changes.
 */
export function coerce(args: JsonObject, root: JsonSchema): JsonObject {
  function visit(given: unknown, schemas: readonly unknown[], defaultsLeft: number): unknown {
    const value = asOneOf(
      new Set(branchesIn(root, schemas).flatMap((it) => typesOf(it, given))),
      given,
    )
    if (typeof value !== 'object' || value === null) return value
    const branches = branchesIn(root, schemas, value)
    if (branches.length === 0) return value

    const before = Object.entries(value)
    const added = isObject(value) && defaultsLeft > 0 ? missingDefaults(value, branches) : []
    const inside = (key: string) =>
      branches.flatMap((branch) => schemasAt(branch, key, isObject(value)))
    const after = [
      ...before.map(([key, inner]) => [key, visit(inner, inside(key), defaultsLeft)] as const),
      ...added.map(([key, inner]) => [key, visit(inner, inside(key), defaultsLeft - 1)] as const),
    ]
    if (after.every(([, inner], i) => i < before.length && inner === before[i]![1])) return value
    return isObject(value) ? Object.fromEntries(after) : after.map(([, inner]) => inner)
  }

  /** Where the value has a choice of shapes, a field counts only if they agree on it. */
  function missingDefaults(value: JsonObject, branches: JsonSchema[]): [string, unknown][] {
    const shapes = branches.filter(({ properties, required }) => properties || required)
    const requiredBy = ({ required }: JsonSchema) => [required ?? []].flat().map(String)
    const hasChoice = branches.some(({ anyOf, oneOf, then }) => anyOf || oneOf || then)
    return [...new Set(shapes.flatMap(requiredBy))].flatMap((key): [string, unknown][] => {
      if (Object.hasOwn(value, key)) return []
      if (hasChoice && !shapes.every((shape) => requiredBy(shape).includes(key))) return []
      const defaults = branchesIn(
        root,
        shapes.flatMap((shape) => schemasAt(shape, key, true)),
      )
        .filter((schema) => schema.default !== undefined)
        .map((schema) => schema.default)
      const isUnique = new Set(defaults.map((it) => JSON.stringify(it))).size === 1
      return isUnique && !mayBeRounded(defaults[0]) ? [[key, defaults[0]]] : []
    })
  }

  return visit(args, [root], DEFAULTS_DEEP) as JsonObject
}

function schemasAt(schema: JsonSchema, key: string, isProperty: boolean): unknown[] {
  const { properties, patternProperties, additionalProperties, items, prefixItems = items } = schema
  if (!isProperty) return [(Array.isArray(prefixItems) && prefixItems[Number(key)]) || items]
  if (isObject(properties) && Object.hasOwn(properties, key)) return [properties[key]]
  // Any pattern may be the one. Were they to differ, the value would stay as it is.
  return [additionalProperties, ...Object.values(patternProperties ?? {})]
}

/** The types that a schema takes. One that lists its strings takes no other string. */
function typesOf(schema: JsonSchema, given?: unknown): unknown[] {
  const listed = listedIn(schema)
  const types = schema.type
    ? [schema.type].flat()
    : [...(listed ?? []).map(typeOf), ...(schema.properties ? ['object'] : [])]
  const isOtherString = typeof given === 'string' && listed && !listed.includes(given)
  return isOtherString ? types.filter((type) => type !== 'string') : types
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
  if (!fits(value) || (value !== given && mayBeRounded(value) && !types.has('number')))
    return typeof given === 'bigint' && types.has('string') ? String(given) : given
  const isFloat = typeof value === 'bigint' && !types.has('integer') && printsAsNumber(value)
  return isFloat ? Number(value) : value
}

function readText(text: string): unknown {
  try {
    const value = parseExactly(text)
    checkShape(value, 'The text', 'invalid_request')
    // `1e18` is written as a float, and means one.
    return typeof value === 'object' && mayBeRounded(value) ? text : value
  } catch {
    return text
  }
}

function mayBeRounded(value: unknown): boolean {
  if (isLargeNumber(value)) return true

  return typeof value === 'object' && value !== null && Object.values(value).some(mayBeRounded)
}
