import { isObject, type JsonObject } from '../../common/json.js'
import type { JsonSchema } from '../../tool/tool.js'
import { cut, DESCRIPTION_LENGTH, textOf } from './fields.js'

export const JSON_TYPES: unknown[] = [
  'string',
  'number',
  'integer',
  'boolean',
  'object',
  'array',
  'null',
]
/** Anthropic refuses a whole request over one argument whose name is not of this form. */
export const SAFE_ARGUMENT = /^[\w.-]{1,64}$/

const COUNTS = ['minLength', 'maxLength', 'minItems', 'maxItems', 'minProperties', 'maxProperties']
const BOUNDS = [
  ['minimum', 'exclusiveMinimum'],
  ['maximum', 'exclusiveMaximum'],
] as const
/** Validators refuse a format that they do not know, and specs invent many. */
const STANDARD_FORMAT = /^(date|time|date-time|duration|email|hostname|ipv[46]|uri|uuid)$/
const FILE_HINT = "A file's content: text, or a base64 data: URL."

/**
 * The keywords of an OpenAPI schema that hold no other schema, as valid JSON Schema 2020-12.
 * One that is unknown or malformed is left out, which only ever accepts more.
 */
export function plainKeywords(schema: JsonObject): JsonSchema {
  const constants = constantsOf(schema)
  const types = typesOf(schema)
  const out: JsonSchema = {}
  if (types.length > 0) out.type = types.length === 1 ? types[0] : types

  const description = [
    textOf(schema.description) || textOf(schema.title),
    isFile(schema) && FILE_HINT,
    constants && !('enum' in schema) && meaningsOf(constants),
  ].filter(Boolean)
  if (description.length > 0) out.description = cut(description.join(' '), DESCRIPTION_LENGTH)

  const values = 'const' in schema ? [schema.const] : (schema.enum ?? constants?.map(valueIn))
  if (Array.isArray(values) && values.length > 0) out.enum = enumOf(values, types, schema)
  if (STANDARD_FORMAT.test(textOf(schema.format))) out.format = schema.format
  if (isPattern(schema.pattern)) out.pattern = schema.pattern
  for (const key of COUNTS) {
    if (Number.isInteger(schema[key]) && Number(schema[key]) >= 0) out[key] = schema[key]
  }
  for (const [bound, exclusive] of BOUNDS) {
    // Before 3.1, the exclusive keyword was a flag on the bound.
    if (Number.isFinite(schema[bound])) {
      out[schema[exclusive] === true ? exclusive : bound] = schema[bound]
    }
    if (Number.isFinite(schema[exclusive])) out[exclusive] = schema[exclusive]
  }
  if (Number.isFinite(schema.multipleOf) && Number(schema.multipleOf) > 0) {
    out.multipleOf = schema.multipleOf
  }
  for (const flag of ['uniqueItems', 'deprecated']) if (schema[flag] === true) out[flag] = true
  if (schema.default !== undefined && schema.default !== null) out.default = schema.default
  return out
}

export function isNullable(schema: JsonObject): boolean {
  return schema.nullable === true || schema['x-nullable'] === true
}

export function isFile({ type, format, contentEncoding }: JsonObject): boolean {
  return type === 'file' || format === 'binary' || contentEncoding === 'binary'
}

/** Whether validators, which use Unicode mode, can compile it. */
export function isPattern(pattern: unknown): pattern is string {
  try {
    return typeof pattern === 'string' && Boolean(new RegExp(pattern, 'u'))
  } catch {
    return false
  }
}

/** The branches of a choice between constants, which is how 3.1 documents an enum's values. */
export function constantsOf(schema: JsonObject): JsonObject[] | undefined {
  const branches = schema.oneOf ?? schema.anyOf
  if (!Array.isArray(branches)) return undefined
  return branches.every((branch) => isObject(branch) && 'const' in branch) ? branches : undefined
}

const valueIn = (constant: JsonObject) => constant.const

function meaningsOf(constants: JsonObject[]): string {
  return constants
    .flatMap(({ const: value, title, description }) => {
      // A string mostly explains itself.
      const meaning = typeof value !== 'string' && (textOf(title) || textOf(description))
      return meaning ? [`${JSON.stringify(value)}: ${meaning}`] : []
    })
    .join(', ')
}

function typesOf(schema: JsonObject): string[] {
  const written = [schema.type].flat().map((type) => {
    // YAML reads an unquoted `null` as no value.
    const name = type === null && Array.isArray(schema.type) ? 'null' : textOf(type).toLowerCase()
    return name === 'file' ? 'string' : name
  })
  if (!written.every((type) => JSON_TYPES.includes(type))) return []
  return [...new Set(isNullable(schema) ? [...written, 'null'] : written)]
}

function enumOf(values: unknown[], types: string[], schema: JsonObject): unknown[] {
  // Unquoted `enum: [1, 2]` under `type: string` would accept nothing.
  const onlyText = types.includes('string') && types.every((type) => /string|null/.test(type))
  const typed = values.map((value) => (onlyText && typeof value !== 'object' ? `${value}` : value))
  if (isNullable(schema)) typed.push(null)
  return [...new Map(typed.map((value) => [JSON.stringify(value), value])).values()]
}
