import {
  CORE_SCHEMA,
  EVENT_ID,
  type Event,
  getScalarValue,
  loadAll,
  mergeTag,
  parseEvents,
  YAMLException,
} from 'js-yaml'
import { ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import { type Document, type JsonPath, positionIn } from './document.js'

const OPTIONS = { schema: CORE_SCHEMA.withTags(mergeTag), maxDepth: LIMITS.nesting + 1 }

/** Reads every document of a YAML file. */
export function parseYaml(text: string, file: string): Document[] {
  try {
    return loadAll(text, OPTIONS).flatMap((value, number) => {
      const locate = (path: JsonPath) => positionIn(text, offsetOf(text, number, path), file)
      return value === null || value === undefined ? [] : [{ value, locate }]
    })
  } catch (cause) {
    if (!(cause instanceof YAMLException)) throw cause
    const place = positionIn(text, cause.mark?.position ?? 0, file)
    throw new ToolsiftError('invalid_catalog', `${place}: not valid YAML: ${cause.reason}.`, {
      cause,
    })
  }
}

/** Where the value at `path` starts, or the nearest one around it. */
function offsetOf(text: string, document: number, path: JsonPath): number {
  const events = parseEvents(text, OPTIONS)
  let at = siblings(events, 0)[document]! + 1
  for (const step of path) {
    const parent = events[at]!
    const children = isContainer(parent) ? siblings(events, at + 1) : []
    const isKey = (child: number, i: number) => {
      const event = events[child]!
      return (
        i % 2 === 0 &&
        event.type === EVENT_ID.SCALAR &&
        getScalarValue(text, event) === String(step)
      )
    }
    const place =
      parent.type === EVENT_ID.MAPPING ? children.findIndex(isKey) + 1 || -1 : Number(step)
    if (children[place] === undefined) break
    at = children[place]
  }
  const event = events[at]!
  if (event.type === EVENT_ID.SCALAR) return Math.max(0, event.valueStart)
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart
  return 'start' in event ? event.start : 0
}

/** The positions of the event at `first` and of those after it at the same depth. */
function siblings(events: readonly Event[], first: number): number[] {
  const found: number[] = []
  for (let at = first, depth = 0; at < events.length; at++) {
    if (events[at]!.type === EVENT_ID.POP) {
      if (--depth < 0) break
      continue
    }
    if (depth === 0) found.push(at)
    if (isContainer(events[at]!)) depth++
  }
  return found
}

function isContainer({ type }: Event): boolean {
  return type === EVENT_ID.DOCUMENT || type === EVENT_ID.SEQUENCE || type === EVENT_ID.MAPPING
}
