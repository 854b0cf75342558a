/** About 12,000 tokens: room for a long page, while one result cannot fill the context. */
const MAX_RESULT_CHARACTERS = 50_000

/** A result as a model reads it: a string as it is, anything else as JSON. */
export function toText(result: unknown, maxCharacters = MAX_RESULT_CHARACTERS): string {
  const text = typeof result === 'string' ? result : JSON.stringify(result ?? undefined, plain)
  if (!text?.trim()) return 'The tool ran, and returned nothing.'
  if (text.length <= maxCharacters) return text
  // Providers refuse half of a surrogate pair.
  const kept = text.slice(0, maxCharacters).replace(/[\ud800-\udbff]$/, '')
  return `${kept}\n\n[Cut: these are the first ${kept.length} of ${text.length} characters. Ask for less to see the rest.]`
}

/** JSON would throw on a bigint, and write a Map or Set as `{}`. */
function plain(_: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value)
  if (value instanceof Map) return Object.fromEntries(value)
  return value instanceof Set ? [...value] : value
}
