import { isObject, type JsonObject } from '../../common/json.js'
import { isLargeInteger } from '../../common/large-integers.js'
import type { JsonSchema } from '../../tool/tool.js'
import { cut, DESCRIPTION_LENGTH, trimmedText } from './fields.js'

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
    trimmedText(schema.description) || trimmedText(schema.title),
    isFile(schema) && FILE_HINT,
    constants && !('enum' in schema) && meaningsOf(constants),
  ].filter(Boolean)
  if (description.length > 0) out.description = cut(description.join(' '), DESCRIPTION_LENGTH)

  const values = 'const' in schema ? [schema.const] : (schema.enum ?? constants?.map(valueIn))
  // Specs often put the values of an array's items on the array, where none could match.
  const isListed = Array.isArray(values) && values.length > 0 && !types.includes('array')
  if (isListed) out.enum = enumOf(values, types, schema)
  if (STANDARD_FORMAT.test(trimmedText(schema.format))) out.format = schema.format
  if (isPattern(schema.pattern)) out.pattern = schema.pattern
  Object.assign(out, limitsOf(schema))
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
      const meaning = typeof value !== 'string' && (trimmedText(title) || trimmedText(description))
      return meaning ? [`${JSON.stringify(value)}: ${meaning}`] : []
    })
    .join(', ')
}

function limitsOf(schema: JsonObject): JsonSchema {
  const out: JsonSchema = {}
  const keep = (key: string, isValid: (number: number) => boolean = () => true, as = key) => {
    const number = numberOf(schema[key])
    if (number !== undefined && isValid(number)) out[as] = number
  }
  for (const key of COUNTS) keep(key, (count) => Number.isInteger(count) && count >= 0)
  for (const [bound, exclusive] of BOUNDS) {
    // Before 3.1, the exclusive keyword was a flag on the bound.
    keep(bound, undefined, schema[exclusive] === true ? exclusive : bound)
    keep(exclusive)
  }
  keep('multipleOf', (step) => step > 0)
  return out
}

/** A number, even if it was written in quotes. */
function numberOf(value: unknown): number | undefined {
  const number = trimmedText(value) ? Number(value) : value
  return Number.isFinite(number) ? Number(number) : undefined
}

function typesOf(schema: JsonObject): string[] {
  const written = [schema.type].flat().map((type) => {
    // YAML reads an unquoted `null` as no value.
    const name =
      type === null && Array.isArray(schema.type) ? 'null' : trimmedText(type).toLowerCase()
    return name === 'file' ? 'string' : name
  })
  if (!written.every((type) => JSON_TYPES.includes(type))) return []
  return [...new Set(isNullable(schema) ? [...written, 'null'] : written)]
}

function enumOf(values: unknown[], types: string[], schema: JsonObject): unknown[] {
  // Values written as another type than the declared one would leave nothing that is valid.
  const type = types.filter((name) => name !== 'null').join()
  const typed = values.map((value) => {
    if (type === 'string' && typeof value !== 'object') return `${value}`
    const isNumeric = (type === 'integer' || type === 'number') && !isLargeInteger(`${value}`)
    return isNumeric ? (numberOf(value) ?? value) : value
  })
  if (isNullable(schema)) typed.push(null)
  return [...new Map(typed.map((value) => [JSON.stringify(value), value])).values()]
}
