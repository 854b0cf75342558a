import { messageOf } from '../common/errors.js'
import { checkShape, isObject, type JsonObject, mapLeaves } from '../common/json.js'
import { parseExactly, stringifyExactly, withDigitStrings } from '../common/large-integers.js'
import { checkAgainst } from './check-schema.js'
import { coerce } from './coerce.js'
import { badArguments } from './outcome.js'
import type { RunnableTool } from './runnable.js'

/** A call's arguments as an object of our own. Some providers send JSON text, or none at all. */
export function readArguments(name: string, given: unknown): JsonObject {
  let args: unknown
  try {
    args = typeof given === 'string' ? parseExactly(given.trim() || '{}') : (given ?? {})
    checkShape(args, 'The value', 'invalid_request')
  } catch (error) {
    throw badArguments(name, [`They are not usable JSON: ${messageOf(error)}`])
  }
  if (!isObject(args)) throw badArguments(name, ['They must be a JSON object.'])
  refuseRounded(name, args)
  return parseExactly(stringifyExactly(args)) as JsonObject
}

/** A number such as 6.02e23, which is too large for a 64-bit id and too round for a longer one. */
const MEASUREMENT = /^-?\d(\.\d{1,11})?e/

/** By the time that a large integer is a number, nobody can tell what its last digits were. */
function refuseRounded(name: string, args: JsonObject): void {
  const faults: string[] = []
  mapLeaves(args, (leaf, path) => {
    const isLarge = typeof leaf === 'number' && Math.abs(leaf) > Number.MAX_SAFE_INTEGER
    if (isLarge && !MEASUREMENT.test(String(leaf))) {
      faults.push(
        `${path.join('.')}: A number this large may have been rounded on its way here. Send its exact digits as a string, in quotes.`,
      )
    }
    return leaf
  })
  if (faults.length > 0) throw badArguments(name, faults)
}

export interface CheckedArguments {
  /** For the tool's `run`. */
  input: unknown
  /** The same as plain JSON, for a person or middleware to see. */
  args: JsonObject
}

/** Checks arguments against the tool. Those that fail get one more try, read as the schema asks. */
export async function checkArguments(
  tool: Pick<RunnableTool, 'name' | 'inputSchema' | 'validate'>,
  given: JsonObject,
): Promise<CheckedArguments> {
  const check = (args: JsonObject) =>
    tool.validate?.(args) ?? checkAgainst(tool.inputSchema, args, { isImported: true })
  let args = given
  let checked = await check(structuredClone(args))
  if ('faults' in checked || checked.isUnchecked) {
    args = coerce(given, tool.inputSchema)
    if (args !== given) checked = await check(structuredClone(args))
  }
  if ('faults' in checked) throw badArguments(tool.name, checked.faults)
  return { input: checked.input, args: withDigitStrings(args) }
}
