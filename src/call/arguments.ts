import { messageOf } from '../common/errors.js'
import { checkShape, isObject, type JsonObject, mapLeaves } from '../common/json.js'
import {
  isLargeInteger,
  isLargeNumber,
  parseExactly,
  printsAsNumber,
  stringifyExactly,
  withDigitStrings,
} from '../common/large-integers.js'
import { checkAgainst } from './check-schema.js'
import { coerce, isFloatAt } from './coerce.js'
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
  // JSON would write a large number as digits, which would come back as an exact integer.
  const large = new Map<string, number>()
  const plain = mapLeaves(args, (leaf, path) =>
    isLargeNumber(leaf) && large.set(JSON.stringify(path), leaf) ? 0 : leaf,
  )
  const copy = parseExactly(stringifyExactly(plain)) as JsonObject
  return large.size > 0
    ? mapLeaves(copy, (leaf, path) => large.get(JSON.stringify(path)) ?? leaf)
    : copy
}

/** A measurement such as 1e18 or 5.97e24 is too round or too large for a 64-bit id. */
function isMeasurement(value: number, isFloat: boolean): boolean {
  const isRound = /^-?\d(\.\d{1,11})?e/.test(value.toExponential())
  const isHuge = Math.abs(value) >= 1e21
  return isFloat ? isRound || isHuge : isRound && isHuge
}

/** By the time that a large integer is a number, nobody can tell what its last digits were. */
function refuseRounded({ name, inputSchema }: Checkable, args: JsonObject): void {
  const faults: string[] = []
  mapLeaves(args, (leaf, path) => {
    if (isLargeNumber(leaf) && !isMeasurement(leaf, isFloatAt(inputSchema, path)))
      faults.push(
        `${path.join('.')}: A number this large may have been rounded on its way here. Send its exact digits as a string, in quotes.`,
      )
    return leaf
  })
  if (faults.length > 0) throw badArguments(name, faults)
}

/** A schema in code may turn exact digits into a number, as `z.coerce.number()` does. */
function refuseRoundedInput(name: string, args: JsonObject, input: unknown): void {
  mapLeaves(args, (leaf, path) => {
    if (typeof leaf !== 'string' || !isLargeInteger(leaf)) return leaf
    const taken = path.reduce((value, key) => Object(value)[key], input)
    if (typeof taken === 'number' && !printsAsNumber(BigInt(leaf)))
      throw badArguments(name, [
        `${path.join('.')}: This tool cannot take a number this large without rounding it.`,
      ])
    return leaf
  })
}

type Checkable = Pick<RunnableTool, 'name' | 'inputSchema' | 'validate'>

export interface CheckedArguments {
  /** For the tool's `run`. */
  input: unknown
  /** The same as plain JSON, for a person or middleware to see. */
  args: JsonObject
}

/** Checks arguments against the tool. Those that fail get one more try, read as the schema asks. */
export async function checkArguments(
  tool: Checkable,
  given: JsonObject,
): Promise<CheckedArguments> {
  refuseRounded(tool, given)
  const check = (args: JsonObject) =>
    tool.validate?.(structuredClone(args)) ??
    checkAgainst(tool.inputSchema, structuredClone(args), { isImported: true })
  let args = given
  let checked = await check(args)
  if ('faults' in checked || checked.isUnchecked) {
    args = coerce(given, tool.inputSchema)
    if (args !== given) checked = await check(args)
  }
  const plain = withDigitStrings(args)
  // A schema in code may know no bigint, and yet take the digits.
  if ('faults' in checked && tool.validate && plain !== args) {
    const asText = await check(plain)
    if ('input' in asText) checked = asText
  }
  if ('faults' in checked) throw badArguments(tool.name, checked.faults)
  if (tool.validate) refuseRoundedInput(tool.name, plain, checked.input)
  return { input: checked.input, args: plain }
}
