import {
  CORE_SCHEMA,
  EVENT_ID,
  floatCoreTag,
  getScalarValue,
  intCoreTag,
  loadAll,
  mergeTag,
  NOT_RESOLVED,
  parseEvents,
  YAMLException,
} from 'js-yaml'
import { lazy } from '../common/async.js'
import { ToolsiftError } from '../common/errors.js'
import { isLargeInteger } from '../common/large-integers.js'
import { LIMITS } from '../common/limits.js'
import { type Document, type JsonPath, lineAndColumnIn } from './document.js'

const LARGE_INTEGERS = {
  ...intCoreTag,
  resolve: (...args: Parameters<typeof intCoreTag.resolve>) =>
    isLargeInteger(args[0]) ? BigInt(args[0]) : intCoreTag.resolve(...args),
}
const OPTIONS = {
  schema: CORE_SCHEMA.withTags(mergeTag, LARGE_INTEGERS),
  maxDepth: LIMITS.nesting + 1,
}
const EXACT_NUMBERS = [intCoreTag, floatCoreTag].map((tag) => ({
  ...tag,
  resolve: (...args: Parameters<typeof tag.resolve>) => {
    const number = tag.resolve(...args)
    return String(number) === args[0] ? number : NOT_RESOLVED
  },
}))

export interface ParseOptions {
  /** Keeps numbers such as `1.10` as they are written, and refuses a repeated key in JSON. */
  isConfig?: boolean
  /** Gives no documents for an empty file, in place of an error. */
  mayBeEmpty?: boolean
}

/** Reads every document of a YAML file. */
export function parseYaml(text: string, file: string, { isConfig }: ParseOptions): Document[] {
  const schema = isConfig ? OPTIONS.schema.withTags(EXACT_NUMBERS) : OPTIONS.schema
  const positionOf = lineAndColumnIn(text, file)
  const outline = lazy(() => outlineOf(text))
  try {
    return loadAll(text, { ...OPTIONS, schema }).flatMap((value, number) => {
      const locate = (path: JsonPath) => positionOf(offsetOf(outline(), [number, 0, ...path]))
      return value === null || value === undefined ? [] : [{ value, locate }]
    })
  } catch (cause) {
    if (!(cause instanceof YAMLException)) throw cause
    const place = positionOf(cause.mark?.position ?? 0)
    throw new ToolsiftError(
      'invalid_catalog',
      `${place}: not valid YAML: ${cause.reason}.${hintFor(text)}`,
      {
        cause,
      },
    )
  }
}

/** The usual marks of text that was pasted from a page. */
function hintFor(text: string): string {
  if (/^```/m.test(text)) return ' Remove the Markdown fence (```) around it.'
  return /^ *\u00a0|:\u00a0/m.test(text) ? ' Replace its no-break spaces with plain ones.' : ''
}

/** Where a value starts, and the values inside it by key or index. */
interface Outline {
  offset: number
  children?: Map<string, Outline>
}

/** Where the value at `path` starts, or the nearest one around it. */
function offsetOf(outline: Outline, [step, ...rest]: JsonPath): number {
  const inner = step === undefined ? undefined : outline.children?.get(String(step))
  return inner ? offsetOf(inner, rest) : Math.max(0, outline.offset)
}

/** The file holds documents, each of which holds one value. */
function outlineOf(text: string): Outline {
  const events = parseEvents(text, OPTIONS)
  let next = 0
  const readChildren = (keyed: boolean) => {
    const children = new Map<string, Outline>()
    while (next < events.length && events[next]!.type !== EVENT_ID.POP) {
      const first = events[next]!
      const key = keyed ? readValue() : undefined
      const name =
        key && first.type === EVENT_ID.SCALAR ? getScalarValue(text, first) : children.size
      const value = readValue()
      // An empty value has no place of its own.
      children.set(String(name), key && value.offset < 0 ? key : value)
    }
    next++
    return children
  }
  const readValue = (): Outline => {
    const event = events[next++]!
    if (event.type === EVENT_ID.SCALAR) return { offset: event.valueStart }
    if (event.type === EVENT_ID.ALIAS) return { offset: event.anchorStart }
    const offset = 'start' in event ? event.start : 0
    return { offset, children: readChildren(event.type === EVENT_ID.MAPPING) }
  }
  return { offset: 0, children: readChildren(false) }
}
