import { type OutputUnit, Validator } from '@cfworker/json-schema'
import { messageOf } from '../common/errors.js'
import { checkShape, isObject, type JsonObject } from '../common/json.js'
import type { JsonSchema } from '../tool/tool.js'
import { badArguments } from './outcome.js'
import type { Checked, RunnableTool } from './runnable.js'

/** These only say that something inside failed, which has its own line. */
const SUMMARY_KEYWORDS = ['properties', 'items', 'prefixItems', 'allOf', '$ref']

const validators = new WeakMap<JsonSchema, Validator>()

/** A call's arguments as an object of our own. Some providers send JSON text, or none at all. */
export function readArguments(name: string, given: unknown): JsonObject {
  let args: unknown
  try {
    args = typeof given === 'string' ? JSON.parse(given.trim() || '{}') : (given ?? {})
    checkShape(args, 'The value', 'invalid_request')
  } catch (error) {
    throw badArguments(name, [`They are not usable JSON: ${messageOf(error)}`])
  }
  if (!isObject(args)) throw badArguments(name, ['They must be a JSON object.'])
  return JSON.parse(JSON.stringify(args))
}

/** The input for the tool's `run`. */
export async function inputFor(
  tool: Pick<RunnableTool, 'name' | 'inputSchema' | 'validate'>,
  args: JsonObject,
): Promise<unknown> {
  const checked = await (tool.validate?.(args) ?? checkImported(tool.inputSchema, args))
  if ('faults' in checked) throw badArguments(tool.name, checked.faults)
  return checked.input
}

export function checkAgainst(schema: JsonSchema, args: JsonObject): Checked<JsonObject> {
  let validator = validators.get(schema)
  if (!validator) {
    // The validator writes into the schema that it is given.
    const options = { shortCircuit: false, formatAssertions: false }
    validator = new Validator(structuredClone(schema), options)
    validators.set(schema, validator)
  }
  const { valid, errors } = validator.validate(args)
  return valid ? { input: args } : { faults: describeFaults(errors) }
}

/** A third party's schema may hold a broken pattern or reference. Then its server is the judge. */
function checkImported(schema: JsonSchema, args: JsonObject): Checked {
  try {
    return checkAgainst(schema, args)
  } catch {
    return { input: args }
  }
}

function describeFaults(errors: readonly OutputUnit[]): string[] {
  const specific = errors.filter(({ keyword }) => !SUMMARY_KEYWORDS.includes(keyword))
  return specific.map(({ instanceLocation, keyword, error }) => {
    const path = decodeURIComponent(instanceLocation).split('/').slice(1).join('.')
    const fault = keyword === 'false' ? 'Not allowed.' : error.replace(/^Instance/, 'The value')
    return path ? `${path}: ${fault}` : fault
  })
}
