import * as z from 'zod'
import { ToolsiftError } from '../common/errors.js'
import { isObject, type JsonObject } from '../common/json.js'
import { validate } from '../common/validate.js'
import { walkSchema } from '../tool/schema.js'
import type { JsonSchema, Tool } from '../tool/tool.js'

/** What providers call a tool's input schema. */
export const SCHEMA_KEYS = [
  'inputSchema',
  'input_schema',
  'parameters',
  'parametersJsonSchema',
  'parameters_json_schema',
]

const labels = z
  .union([z.array(z.string()), z.string().transform((one) => [one])], 'must be a list of strings')
  .optional()
const jsonSchema = z.custom<JsonSchema>(isObject, 'must be a JSON Schema object')
const hint = z
  .boolean()
  .nullish()
  .transform((value) => value ?? undefined)
  .optional()

const toolSchema = z.object({
  name: z
    .string({ error: ({ input }) => (input === undefined ? 'is missing' : 'must be a string') })
    .regex(/\S/, 'is empty')
    .max(512),
  description: z.string().default(''),
  inputSchema: jsonSchema
    .refine(({ type = 'object' }) => [type].flat().includes('object'), 'must describe an object')
    .default(() => ({ type: 'object', properties: {} })),
  source: z.string().max(256).optional(),
  title: z.string().optional(),
  outputSchema: jsonSchema.optional(),
  annotations: z
    .object({
      title: z
        .string()
        .nullish()
        .transform((value) => value ?? undefined)
        .optional(),
      readOnlyHint: hint,
      destructiveHint: hint,
      idempotentHint: hint,
      openWorldHint: hint,
    })
    .optional(),
  category: z.string().optional(),
  tags: labels,
  aliases: labels,
  examples: labels,
  requires: labels,
  scopes: labels,
  approval: z.boolean().optional(),
  system: z.boolean().optional(),
  purposes: labels,
})

export const TOOL_KEYS = Object.keys(toolSchema.shape)

/** Unknown keys are dropped, so a near miss of a guard would leave a tool open. */
export function misspellingOf(key: string): string | undefined {
  const guard = /^scopes?$/i.test(key) ? 'scopes' : /^approvals?$/i.test(key) ? 'approval' : key
  return guard === key ? undefined : `write "${guard}", not "${key}"`
}

/**
 * Checks one tool in any provider's shape. Undefined for an entry that the provider itself runs or
 * reads, such as a hosted web search or a cache point.
 */
export function readTool(entry: unknown, place: () => string): Tool | undefined {
  const fault = (what: string) => new ToolsiftError('invalid_catalog', `${place()}: ${what}.`)
  if (!isObject(entry)) throw fault('expected a tool, which is an object with a name')
  if (isProviderEntry(entry)) return undefined

  const inner = [entry.function, entry.toolSpec].find(isObject)
  const given: JsonObject = { ...entry, ...inner, ...(inner && guardsOf(entry, inner)) }
  for (const key in given) {
    if (isBlank(given[key])) delete given[key]
    else if (misspellingOf(key)) throw fault(misspellingOf(key)!)
  }
  given.inputSchema = inputSchemaOf(given)
  const where = () =>
    typeof given.name === 'string'
      ? `${place()}: tool ${JSON.stringify(given.name.slice(0, 80))}`
      : `${place()}: tool`
  return validate(toolSchema, given, 'invalid_catalog', where)
}

/** Guards add up, so that an inner one cannot lift an outer one. */
export function guardsOf(outer: JsonObject, inner: JsonObject): JsonObject {
  return {
    scopes: [...new Set([outer, inner].flatMap(({ scopes }) => scopes ?? []))],
    approval: outer.approval || (inner.approval ?? outer.approval),
  }
}

function isBlank(value: unknown): boolean {
  return value === null || value === undefined || (Array.isArray(value) && value.length === 0)
}

function isProviderEntry(entry: JsonObject): boolean {
  if (SCHEMA_KEYS.some((key) => key in entry) || 'description' in entry || 'function' in entry)
    return false
  if (typeof entry.type === 'string') return entry.type !== 'function' && entry.type !== 'custom'
  const [only, ...others] = Object.keys(entry).filter((key) => !TOOL_KEYS.includes(key))
  return (
    others.length === 0 &&
    !('name' in entry) &&
    /^(cachePoint|systemTool|google_?[sSmM]|code_?[eE]|url_?[cC]|file_?[sS]|retrieval$)/.test(
      only ?? '',
    )
  )
}

function inputSchemaOf(tool: JsonObject): unknown {
  const found = SCHEMA_KEYS.map((key) => tool[key]).find((schema) => schema !== undefined)
  if (!isObject(found)) return found
  // Bedrock wraps the schema.
  const schema = isObject(found.json) && Object.keys(found).length === 1 ? found.json : found
  return schema.type === 'OBJECT' ? fromGemini(schema) : schema
}

/** Gemini's own schemas write types in capitals, and mark optional values as `nullable`. */
function fromGemini(schema: JsonSchema): JsonSchema {
  const copy = structuredClone(schema)
  walkSchema(copy, (inner) => {
    if (typeof inner.type !== 'string') return
    const type = inner.type.toLowerCase()
    inner.type = inner.nullable ? [type, 'null'] : type
    delete inner.nullable
  })
  return copy
}
