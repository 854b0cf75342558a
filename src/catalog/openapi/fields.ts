import { isObject, type JsonObject } from '../../common/json.js'

/** Past this, a spec's text is mostly reference material that a model can do without. */
export const DESCRIPTION_LENGTH = 1000

/** The text of a field that should hold text, or '' if it holds anything else. */
export function trimmedText(value: unknown): string {
  return typeof value === 'string' ? value.trim() : ''
}

/** The entries of a field that should hold a list, or none. */
export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}

/** A field that should hold an object, or an empty one. */
export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {}
}

export function cut(text: string, length: number): string {
  if (text.length <= length) return text
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`
}

/** `wanted`, or it with a number that makes it new. The result is added to `taken`. */
export function claimName(wanted: string, taken: Set<string>): string {
  let name = wanted
  for (let number = taken.size; taken.has(name); number++) name = `${wanted}_${number}`
  taken.add(name)
  return name
}

/** Text that YAML may have read as a number, such as a version or a port. */
export function scalarOf(value: unknown): string {
  return typeof value === 'number' ? String(value) : trimmedText(value)
}
