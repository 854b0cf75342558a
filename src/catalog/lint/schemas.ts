import { isObject } from '../../common/json.js'
import { flattenRoot } from '../../tool/flatten-root.js'
import { resolveLocalRef, walkSchema } from '../../tool/schema.js'
import { estimateTokens } from '../../tool/tokens.js'
import type { JsonSchema, NamedTool } from '../../tool/tool.js'
import { JSON_TYPES, SAFE_ARGUMENT } from '../openapi/keywords.js'
import { type Finding, listed, quoted } from './finding.js'

/** One such tool costs as much as twenty usual ones. */
const HUGE_TOKENS = 3000

export function hugeSchema({ name, inputSchema }: NamedTool): Finding[] {
  const tokens = estimateTokens(inputSchema)
  if (tokens <= HUGE_TOKENS) return []
  const message = `Its schema costs about ${tokens.toLocaleString('en-US')} tokens on every turn once it is loaded. Trim it, or split the tool.`
  return [{ rule: 'huge-schema', severity: 'advice', tool: name, message }]
}

/** Faults for which a provider refuses the whole request, in the schema as it would be sent. */
export function refusedSchema({ name, inputSchema }: NamedTool): Finding[] {
  const root = flattenRoot(inputSchema)
  const faults = new Set(rootFaults(root))
  walkSchema(root, (schema, property) => {
    const where = property === undefined ? '' : ` in ${quoted(property)}`
    for (const fault of faultsOf(schema, root)) faults.add(fault + where)
  })
  if (faults.size === 0) return []
  const message = `A provider will refuse a request with this tool: ${listed([...faults], '; ')}.`
  return [{ rule: 'refused-schema', severity: 'error', tool: name, message }]
}

function* rootFaults(root: JsonSchema): Generator<string> {
  for (const keyword of ['enum', 'not']) {
    if (keyword in root) yield `OpenAI takes no "${keyword}" at the root`
  }
  for (const name of Object.keys(isObject(root.properties) ? root.properties : {})) {
    if (SAFE_ARGUMENT.test(name)) continue
    yield `Anthropic takes only up to 64 letters, digits, "_", "." and "-" as an argument’s name, not ${quoted(name)}`
  }
}

function* faultsOf(schema: JsonSchema, root: JsonSchema): Generator<string> {
  const { type = [], properties = {}, $ref } = schema
  const types: unknown[] = [type].flat()
  for (const name of types) {
    if (!JSON_TYPES.includes(name)) yield `${quoted(name)} is not a JSON Schema type`
  }
  if (types.includes('array') && !('items' in schema)) yield 'OpenAI needs "items" for the array'
  if (Array.isArray(schema.items)) yield '"items" must be one schema, not a list'
  for (const keyword of ['required', 'enum', 'anyOf', 'oneOf', 'allOf']) {
    if (keyword in schema && !Array.isArray(schema[keyword])) yield `"${keyword}" must be a list`
  }
  for (const keyword of ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum']) {
    if (keyword in schema && typeof schema[keyword] !== 'number')
      yield `"${keyword}" must be a number`
  }
  if (!isObject(properties)) yield '"properties" must be an object'
  for (const [name, inner] of Object.entries(isObject(properties) ? properties : {})) {
    if (!isObject(inner) && typeof inner !== 'boolean') yield `${quoted(name)} is not a schema`
  }
  if (typeof $ref === 'string' && !resolves($ref, root)) {
    yield `$ref ${quoted($ref)} points to nothing inside the schema`
  }
}

function resolves(ref: string, root: JsonSchema): boolean {
  // The root, an anchor, an escaped pointer and a name under an `$id` get the benefit of the doubt.
  if (!ref.startsWith('#/')) return ref.startsWith('#') || '$id' in root
  return ref.includes('%') || resolveLocalRef(root, ref) !== undefined
}
