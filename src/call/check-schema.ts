// Checks arguments against JSON Schema in bounded time. The validator has no hooks, so it is given
// a copy of the schema whose patterns are formats of ours, and whose getters count its steps.

import { dereference, format, type OutputUnit, type Schema, validate } from '@cfworker/json-schema'
import { lazy } from '../common/async.js'
import { escapeRegExp } from '../common/bytes.js'
import { canonicalJson, isObject, type JsonObject, mapLeaves } from '../common/json.js'
import { isLargeInteger } from '../common/large-integers.js'
import type { JsonSchema } from '../tool/tool.js'
import type { Checked } from './runnable.js'
import type { Matcher } from './schema-patterns.js'

/** How many subschemas one check may visit: a fixed number, more for each value, and up to `wide` more where every value may meet a long choice. */
const STEPS = { least: 20_000, perValue: 20, wide: 300_000 }
/** About how much of other work takes as long as one step. */
const PER_STEP = { comparisons: 50, matchedCharacters: 5000 }

/** These only say that something inside failed, which has its own line. */
const SUMMARY_KEYWORDS = ['properties', 'items', 'prefixItems', 'allOf', '$ref']

class OutOfSteps extends Error {}

const TOO_SLOW = {
  faults: [
    'They take too long to check. Make them smaller or simpler, and see that each fits its pattern.',
  ],
}
const LONGEST_CHECK_MS = 500

const sandbox = lazy(() => {
  // Node alone can stop a regular expression that is running.
  const vm = globalThis.process?.getBuiltinModule?.('node:vm')
  return vm && { context: vm.createContext(), script: new vm.Script('work()') }
})

/** Runs a check that may use JavaScript's own regular expressions, and stops it if it takes too long. */
export function checkInTime<Result>(work: () => Result): Result | typeof TOO_SLOW {
  const { context, script } = sandbox() ?? {}
  if (!context || !script) return work()
  try {
    return script.runInContext(Object.assign(context, { work }), { timeout: LONGEST_CHECK_MS })
  } catch (error) {
    if (isObject(error) && error.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return TOO_SLOW
    throw error
  } finally {
    context.work = undefined
  }
}

type Check = (args: JsonObject) => string[]

const checks = new WeakMap<JsonSchema, Promise<Check>>()

/**
 * @param isImported A third party's schema may be broken or too costly to check. Then its server is
 * the judge. A tool in code has no other judge, so there the call fails.
 */
export async function checkAgainst(
  schema: JsonSchema,
  args: JsonObject,
  { isImported = false } = {},
): Promise<Checked<JsonObject>> {
  try {
    if (!checks.has(schema)) checks.set(schema, compile(schema, isImported))
    const check = await checks.get(schema)!
    const faults = check(args)
    return faults.length > 0 ? { faults } : { input: args }
  } catch (error) {
    if (isImported) return { input: args, isUnchecked: true }
    if (!(error instanceof OutOfSteps)) throw error
    return TOO_SLOW
  }
}

async function compile(original: JsonSchema, isImported: boolean): Promise<Check> {
  const root: Schema = JSON.parse(JSON.stringify(original))
  const lookup = dereference(root)
  const schemas = [...new Set(Object.values(lookup))].filter(isObject) as Schema[]
  const patterns = schemas.flatMap(({ pattern, patternProperties = {} }) => [
    ...(typeof pattern === 'string' ? [pattern] : []),
    ...Object.keys(patternProperties),
  ])
  const matchers =
    patterns.length > 0
      ? (await import('./schema-patterns.js')).compilePatterns(patterns, { isTrusted: !isImported })
      : new Map<string, Matcher>()

  let [stepsLeft, survey] = [0, surveyOf({})]
  function spend(steps: number): void {
    stepsLeft -= steps
    if (stepsLeft < 0) throw new OutOfSteps()
  }
  function matches(pattern: string, text: string): boolean {
    const { size, test } = matchers.get(pattern)!
    spend(((size ?? 0) * text.length) / PER_STEP.matchedCharacters)
    const answer = size === undefined ? checkInTime(() => test(text)) : test(text)
    if (typeof answer !== 'boolean') throw new OutOfSteps()
    return answer
  }

  for (const schema of schemas) {
    const { $ref, pattern, patternProperties, uniqueItems, properties } = schema
    const define = (keyword: string, get: () => unknown) =>
      Object.defineProperty(schema, keyword, { get })
    if ('const' in schema) schema.enum = [schema.const]
    const listed = Array.isArray(schema.enum) ? schema.enum : []
    // A catalog holds a large integer as digits, and the validator sees an argument's as a number.
    if (listed.some((value) => typeof value === 'string' && isLargeInteger(value))) {
      define('enum', () => {
        const strangers = survey.integers.filter((it) => !listed.includes(String(it))).map(Number)
        return [...listed, ...survey.integers.map(Number).filter((it) => !strangers.includes(it))]
      })
    }
    const cost = 1 + listed.length / PER_STEP.comparisons
    define('$ref', () => {
      spend(cost)
      return $ref
    })
    delete schema.const
    delete schema.pattern
    schema.format = matchers.has(pattern!) ? formatOf(pattern!) : undefined
    // With its tag first, the wrong branch of a recursive choice fails before it descends.
    if (isObject(properties)) schema.properties = tagsFirst(properties)
    if (uniqueItems) {
      define('uniqueItems', () => {
        spend(survey.longestWithRepeats() ** 2 / PER_STEP.comparisons)
        return survey.longestWithRepeats() > 0
      })
    }
    if (!isObject(patternProperties)) continue
    if (Object.keys(patternProperties).some((source) => !matchers.has(source))) {
      delete schema.additionalProperties
      delete schema.unevaluatedProperties
    }
    // Each pattern gives way to a list of the very keys that it matches.
    const spelledOut = new WeakMap<object, object>()
    define('patternProperties', () => {
      if (!spelledOut.has(survey)) {
        const entries = Object.entries(patternProperties).map(([source, inner], i) => {
          const keys = [...survey.keys].filter(
            (key) => matchers.has(source) && matches(source, key),
          )
          return [`^(?:${[`[]{${i + 1}}`, ...keys.map(escapeRegExp)].join('|')})$`, inner]
        })
        spelledOut.set(survey, Object.fromEntries(entries))
      }
      spend(survey.keys.size / PER_STEP.comparisons)
      return spelledOut.get(survey)
    })
  }

  return (args) => {
    const instance = mapLeaves(args, (leaf) => (typeof leaf === 'bigint' ? Number(leaf) : leaf))
    function faultsOf(shortCircuit: boolean): string[] {
      stepsLeft =
        STEPS.least +
        STEPS.perValue * survey.values +
        Math.min(STEPS.wide, schemas.length * survey.values)
      return describeFaults(validate(instance, root, { shortCircuit }, lookup).errors)
    }
    survey = surveyOf(args)
    // The validator's formats are global, so ours are there only while this check runs.
    for (const pattern of matchers.keys())
      format[formatOf(pattern)] = (text) => matches(pattern, text)
    let faults: string[] = []
    try {
      faults = faultsOf(true)
      return faults.length > 0 ? faultsOf(false) : []
    } catch (error) {
      // Listing every fault can cost far more than finding the first.
      if (faults.length === 0) throw error
      return faults
    } finally {
      for (const pattern of matchers.keys()) delete format[formatOf(pattern)]
      survey = surveyOf({})
    }
  }
}

const formatOf = (pattern: string) => `/${pattern}/`

function tagsFirst<Properties extends JsonObject>(properties: Properties): Properties {
  const isTag = (schema: unknown) =>
    Number(isObject(schema) && ('const' in schema || 'enum' in schema))
  const sorted = Object.entries(properties).sort(([, a], [, b]) => isTag(b) - isTag(a))
  return Object.fromEntries(sorted) as Properties
}

/** What one pass over the arguments can tell, so that the validator need not work it out often. */
function surveyOf(args: JsonObject) {
  const keys = new Set<string>()
  const values: unknown[] = [args]
  for (const value of values) {
    if (typeof value !== 'object' || value === null) continue
    for (const [key, inner] of Object.entries(value)) {
      if (isObject(value)) keys.add(key)
      values.push(inner)
    }
  }
  const longestWithRepeats = lazy(() =>
    values
      .filter(Array.isArray)
      .filter((list) => new Set(list.map(canonicalJson)).size < list.length)
      .reduce((longest, list) => Math.max(longest, list.length), 0),
  )
  const integers = values.filter((value) => typeof value === 'bigint')
  return { keys, integers, values: values.length, longestWithRepeats }
}

function describeFaults(errors: readonly OutputUnit[]): string[] {
  const specific = errors.filter(({ keyword }) => !SUMMARY_KEYWORDS.includes(keyword))
  return specific.map(({ instanceLocation, keyword, error }) => {
    const path = decodeURIComponent(instanceLocation).split('/').slice(1).join('.')
    const fault =
      keyword === 'false'
        ? 'Not allowed.'
        : error
            .replace(/^Instance/, 'The value')
            .replace('match format', 'match pattern')
            .replace(/ matches pattern "\^\(\?:\[\].*" but/, '')
    return path ? `${path}: ${fault}` : fault
  })
}
