import { isObject } from '../common/json.js'
import { resolveLocalRef } from './schema.js'
import type { JsonSchema } from './tool.js'

interface Shape {
  /** Each property's distinct schemas, by their JSON. */
  properties: Map<string, Map<string, unknown>>
  required: string[]
}

/**
 * Providers refuse a whole request if one tool's schema is not a plain object at its root. This
 * folds a root `$ref`, `allOf`, `anyOf` or `oneOf` into one object that accepts every branch, and
 * drops a root `not`, `enum` or `const`. Calls are still checked against the whole schema.
 */
export function flattenRoot(root: JsonSchema): JsonSchema {
  const { $ref, allOf, anyOf, oneOf, not, enum: _enum, const: _const, ...rest } = root
  if (!($ref || allOf || anyOf || oneOf)) {
    return { ...rest, type: 'object', properties: root.properties ?? {} }
  }
  const { properties, required } = shapeOf(root, root, new Map())
  const merged = [...properties].map(([name, variants]) => {
    const schemas = [...variants.values()]
    return [name, schemas.length === 1 ? schemas[0] : { anyOf: schemas }]
  })
  return { ...rest, type: 'object', properties: Object.fromEntries(merged), required }
}

function shapeOf(schema: JsonSchema, root: JsonSchema, known: Map<JsonSchema, Shape>): Shape {
  const seen = known.get(schema)
  if (seen) return seen
  const own = Object.entries(isObject(schema.properties) ? schema.properties : {})
  const shape: Shape = {
    properties: new Map(
      own.map(([name, inner]) => [name, new Map([[JSON.stringify(inner), inner]])]),
    ),
    required: Array.isArray(schema.required) ? schema.required : [],
  }
  known.set(schema, shape)

  const shapesOf = (list: unknown) =>
    [list]
      .flat()
      .filter(isObject)
      .map((branch) => shapeOf(branch, root, known))
  const always = [...shapesOf(resolveLocalRef(root, schema.$ref)), ...shapesOf(schema.allOf)]
  const choices = [shapesOf(schema.anyOf), shapesOf(schema.oneOf)]

  for (const branch of [...always, ...choices.flat()]) {
    for (const [name, variants] of branch.properties) {
      shape.properties.set(name, new Map([...(shape.properties.get(name) ?? []), ...variants]))
    }
  }
  const needed = [shape, ...always].flatMap((branch) => branch.required)
  shape.required = [...new Set([...needed, ...choices.flatMap(requiredByAll)])]
  return shape
}

function requiredByAll([first, ...others]: Shape[]): string[] {
  return first?.required.filter((name) => others.every((it) => it.required.includes(name))) ?? []
}
