import { escapeRegExp } from '../common/bytes.js'
import { isObject } from '../common/json.js'
import { resolveLocalRef, walkSchema, withoutUnusedDefinitions } from './schema.js'
import type { JsonSchema } from './tool.js'

const ANTHROPIC_KEY = /^[A-Za-z0-9_.-]{1,64}$/

/** A schema that every provider takes. Calls are still checked against the original. */
export function portableSchema(schema: JsonSchema): JsonSchema {
  const flat = withoutUnusedDefinitions(flattenRoot(schema))
  if (faultsIn(flat).length === 0) return flat
  const copy = structuredClone(flat)
  for (const [inner, mend] of faultsIn(copy)) mend(inner)
  return copy
}

/**
 * Anthropic refuses a whole request over an argument named like `$filter` or `ids[]`. As a pattern
 * that matches only itself, the argument keeps its name, so a call needs no translating back.
 */
export function anthropicSchema(schema: JsonSchema): JsonSchema {
  const portable = portableSchema(schema)
  const all = Object.entries(isObject(portable.properties) ? portable.properties : {})
  const odd = all.filter(([name]) => !ANTHROPIC_KEY.test(name))
  if (odd.length === 0) return portable
  const patterns = odd.map(([name, inner]) => [`^${escapeRegExp(name)}$`, inner])
  return {
    ...portable,
    properties: Object.fromEntries(all.filter(([name]) => ANTHROPIC_KEY.test(name))),
    patternProperties: {
      ...(portable.patternProperties as object),
      ...Object.fromEntries(patterns),
    },
  }
}

type Mend = (schema: JsonSchema) => void

/** OpenAI reads patterns as Python does, with no Unicode classes, and takes a `[` inside a class for a nested one. */
const isPortable = (pattern: string) =>
  [...pattern.matchAll(/\\[pPu]\{|\\.|\(\?<[^=!]|\[(?:\\.|[^\]\\])*\]/gs)].every(([token]) =>
    token.startsWith('[')
      ? !/\\[pPu]\{/.test(token) &&
        token !== '[^]' &&
        !token.slice(1).replace(/\\./gs, '').includes('[')
      : token.length === 2,
  )

/** A branch that is nothing but a choice, or whose other keywords only describe it. */
const isChoice = (branch: unknown): branch is { anyOf: unknown[] } =>
  isObject(branch) &&
  Array.isArray(branch.anyOf) &&
  Object.keys(branch).every((key) =>
    /^(anyOf|title|description|default|deprecated|examples|\$comment|readOnly|x-.*)$/.test(key),
  )

const choicesIn = (branch: unknown): JsonSchema[] =>
  isChoice(branch) ? branch.anyOf.flatMap(choicesIn) : [branch as JsonSchema]

/** What some provider refuses, and how to put it right. */
const MENDS: [isRefused: (schema: JsonSchema) => boolean, mend: Mend][] = [
  [
    ({ type, items }) => items === undefined && [type].flat().includes('array'),
    (schema) => Object.assign(schema, { items: {} }),
  ],
  [
    ({ pattern }) => typeof pattern === 'string' && !isPortable(pattern),
    (schema) => delete schema.pattern,
  ],
  [
    ({ patternProperties }) =>
      isObject(patternProperties) && !Object.keys(patternProperties).every(isPortable),
    (schema) => delete schema.patternProperties && delete schema.additionalProperties,
  ],
  [
    ({ anyOf }) => Array.isArray(anyOf) && anyOf.some(isChoice),
    (schema) => {
      const branches = schema.anyOf as JsonSchema[]
      const description =
        schema.description ??
        branches
          .filter(isChoice)
          .map((it) => (it as JsonSchema).description)
          .find(Boolean)
      const anyOf = new Map(branches.flatMap(choicesIn).map((it) => [JSON.stringify(it), it]))
      Object.assign(schema, { anyOf: [...anyOf.values()] }, description && { description })
    },
  ],
]

function faultsIn(root: JsonSchema): [JsonSchema, Mend][] {
  const found: [JsonSchema, Mend][] = []
  walkSchema(root, (schema) => {
    for (const [isRefused, mend] of MENDS) if (isRefused(schema)) found.push([schema, mend])
  })
  return found
}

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
function flattenRoot(root: JsonSchema): JsonSchema {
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
