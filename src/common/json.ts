import { type ErrorCode, ToolsiftError } from './errors.js'
import { LIMITS } from './limits.js'

export type JsonObject = Record<string, unknown>

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function tooDeep(place: string, code: ErrorCode): ToolsiftError {
  return new ToolsiftError(
    code,
    `${place} is circular, or nests deeper than the limit of ${LIMITS.nesting} levels.`,
  )
}

/**
 * Refuses a value that nests too deeply for the code that walks it.
 *
 * @param mostCharacters About how long its JSON may be. YAML aliases can make a small file huge.
 */
export function checkShape(
  value: unknown,
  place: string,
  code: ErrorCode,
  mostCharacters = Number.POSITIVE_INFINITY,
): void {
  let characters = 0
  const visit = (inner: unknown, depth: number) => {
    characters += typeof inner === 'string' ? inner.length + 2 : 2
    if (characters > mostCharacters) {
      throw new ToolsiftError(
        code,
        `${place} expands past the limit of ${mostCharacters} characters for its size.`,
      )
    }
    if (typeof inner !== 'object' || inner === null) return
    if (depth > LIMITS.nesting) throw tooDeep(place, code)
    for (const key in inner) visit((inner as JsonObject)[key], depth + 1)
  }
  visit(value, 1)
}

/** JSON with `change` applied to all but its objects and lists. Only the parts that change are copied. */
export function mapLeaves<Value>(
  value: Value,
  change: (leaf: unknown, path: readonly string[]) => unknown,
): Value {
  const path: string[] = []
  function visit(inner: unknown): unknown {
    if (typeof inner !== 'object' || inner === null) return change(inner, path)
    let copy: object | undefined
    for (const [key, item] of Object.entries(inner)) {
      path.push(key)
      const changed = visit(item)
      path.pop()
      if (changed === item) continue
      copy ??= Array.isArray(inner) ? [...inner] : { ...inner }
      Reflect.set(copy, key, changed)
    }
    return copy ?? inner
  }
  return visit(value) as Value
}

/** JSON with sorted keys, since a database may not keep their order. A bigint is its digits. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, inner) => {
    if (!isObject(inner)) return typeof inner === 'bigint' ? String(inner) : inner
    return Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
  })
}
