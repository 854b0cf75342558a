export type Rule =
  | 'refused-schema'
  | 'hidden-characters'
  | 'unknown-requirement'
  | 'empty-description'
  | 'twin-description'
  | 'confusable'
  | 'huge-schema'

export interface Finding {
  rule: Rule
  /** An error breaks a request or hides text from a reviewer. Advice makes a tool easier to pick. */
  severity: 'error' | 'advice'
  /** The name that a model calls. */
  tool: string
  message: string
  /** The tools that it is mistaken for. */
  others?: string[]
}

const QUOTED_LENGTH = 60
const NAMES_SHOWN = 3

/** Text from a catalog, as one short line in which nothing is invisible. */
export function quoted(value: unknown): string {
  const text = JSON.stringify(value)
  const short = text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH)}…` : text
  return short.replace(/[\p{C}\p{DI}]/gu, (character) => `<${codeOf(character)}>`)
}

export function codeOf(character: string): string {
  return `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}`
}

export function listed(names: readonly string[], separator = ', '): string {
  const more = names.length - NAMES_SHOWN
  return names.slice(0, NAMES_SHOWN).join(separator) + (more > 0 ? ` and ${more} more` : '')
}
