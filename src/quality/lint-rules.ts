import { JSON_TYPES } from '../catalog/openapi/keywords.js'
import { flatMapWithPauses } from '../common/async.js'
import { isObject } from '../common/json.js'
import { someOf } from '../common/reporting.js'
import type { Finding } from '../schema/replies.js'
import { estimateTokens } from '../tool/formats.js'
import { portableSchema } from '../tool/provider-schema.js'
import { resolveLocalRef, walkSchema } from '../tool/schema.js'
import type { JsonSchema, NamedTool } from '../tool/tool.js'

/** Gives the findings on one tool. */
export type Rule = (tool: NamedTool, index: number) => Finding[]

const QUOTED_LENGTH = 60

/** Text from a catalog, as one short line in which nothing is invisible. */
export function quoted(value: unknown): string {
  const text = JSON.stringify(value)
  const short = text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH)}…` : text
  return short.replace(/[\p{C}\p{DI}]/gu, (character) => `<${codeOf(character)}>`)
}

function codeOf(character: string): string {
  return `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}`
}

export const listed = (names: readonly string[], separator?: string) => someOf(names, 3, separator)

const PLACEHOLDER = /^(todo|tbd|n a|none|null|undefined|(no )?description( provided| available)?)?$/

/** A description without its case, punctuation and spacing. Empty if it says nothing. */
export function gistOf({ description }: NamedTool): string {
  const gist = (description.toLowerCase().match(/[\p{L}\p{M}\p{N}]+|[<>=+#]/gu) ?? []).join(' ')
  return PLACEHOLDER.test(gist) ? '' : gist
}

export function emptyDescription(tool: NamedTool): Finding[] {
  const { name, description, http } = tool
  const isMadeUp = http && description.includes(`(${http.method} ${http.path}).`)
  if (gistOf(tool) && !isMadeUp) return []
  const message = isMadeUp
    ? 'The spec does not describe it, so only its name and path say what it does.'
    : 'It has no description. Say what it does and when to use it.'
  return [{ rule: 'empty-description', severity: 'advice', tool: name, message }]
}

/** One finding for each group of tools with the same description, on the first of them. */
export async function twinDescriptions(tools: readonly NamedTool[]): Promise<Rule> {
  const gists = await flatMapWithPauses(tools, (tool) => [gistOf(tool)])
  const groups = new Map<string, string[]>()
  for (const [i, gist] of gists.entries()) {
    if (!groups.get(gist)?.push(tools[i]!.name)) groups.set(gist, [tools[i]!.name])
  }
  return ({ name }, index) => {
    const group = groups.get(gists[index]!)!
    if (!gists[index] || group[0] !== name || group.length === 1) return []
    const others = group.slice(1)
    const message = `It has the same description as ${listed(others)}. Say what sets each apart.`
    return [{ rule: 'twin-description', severity: 'advice', tool: name, message, others }]
  }
}

const INVISIBLE = /[^\P{Cc}\t\n\r]|\p{DI}/gu
/** Invisible characters that are part of how an emoji or a script is written. */
const IN_PLAIN_USE = new RegExp(
  [
    String.raw`(?<=\u{1f3f4})[\u{e0061}-\u{e007a}]{4,6}\u{e007f}`,
    String.raw`(?<=\p{Emoji})[\ufe0e\ufe0f]\u200d?`,
    String.raw`(?<=\p{sc=Han})\p{Variation_Selector}`,
    String.raw`(?<=[^\p{ASCII}\p{sc=Latin}\p{DI}])[\u200b-\u200f]`,
  ].join('|'),
  'gu',
)
/** These can spell out, erase or reorder text. The rest mostly come from pasting. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const DECEPTIVE = /[\b\x1b\x9b\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e01ef}]|\p{DI}{8}/u

/** Characters that a model reads and a person reviewing the catalog does not see. */
export function hiddenCharacters(tool: NamedTool): Finding[] {
  const codes = new Set<string>()
  const fields = new Set<string>()
  let isDeceptive = false

  const visit = (value: unknown, field: string) => {
    if (typeof value === 'object' && value !== null) {
      for (const entry of Object.entries(value)) for (const part of entry) visit(part, field)
    }
    if (typeof value !== 'string' || value.search(INVISIBLE) < 0) return
    const text = value.replace(IN_PLAIN_USE, '')
    for (const [character] of text.matchAll(INVISIBLE)) {
      codes.add(codeOf(character))
      fields.add(field === 'originalName' ? 'name' : field)
    }
    isDeceptive ||= DECEPTIVE.test(text)
  }
  for (const [field, value] of Object.entries(tool)) visit(value, field)

  if (codes.size === 0) return []
  const where = listed([...fields].map(quoted))
  const message = `Invisible characters in ${where}: ${listed([...codes])}. Remove them.`
  const severity = isDeceptive ? 'error' : 'advice'
  return [{ rule: 'hidden-characters', severity, tool: tool.name, message }]
}

/** One such tool costs as much as twenty usual ones. */
const HUGE_TOKENS = 3000

export function hugeSchema({ name, inputSchema }: NamedTool): Finding[] {
  const tokens = estimateTokens(inputSchema)
  if (tokens <= HUGE_TOKENS) return []
  const message = `Its schema costs about ${tokens.toLocaleString('en-US')} tokens on every turn once it is loaded. Trim it, or split the tool.`
  return [{ rule: 'huge-schema', severity: 'advice', tool: name, message }]
}

/** Faults for which a provider refuses the whole request, in the schema as it would be sent. */
export function refusedSchema({ name, inputSchema }: NamedTool): Finding[] {
  const root = portableSchema(inputSchema)
  const faults = new Set<string>()
  walkSchema(root, (schema, property) => {
    const where = property === undefined ? '' : ` in ${quoted(property)}`
    for (const fault of faultsOf(schema, root)) faults.add(fault + where)
  })
  if (faults.size === 0) return []
  const message = `A provider will refuse a request with this tool: ${listed([...faults], '; ')}.`
  return [{ rule: 'refused-schema', severity: 'error', tool: name, message }]
}

function* faultsOf(schema: JsonSchema, root: JsonSchema): Generator<string> {
  const { type = [], properties = {}, $ref } = schema
  const types: unknown[] = [type].flat()
  for (const name of types) {
    if (!JSON_TYPES.includes(name)) yield `${quoted(name)} is not a JSON Schema type`
  }
  if (Array.isArray(schema.items)) yield '"items" must be one schema, not a list'
  for (const keyword of ['required', 'enum', 'anyOf', 'oneOf', 'allOf']) {
    if (keyword in schema && !Array.isArray(schema[keyword])) yield `"${keyword}" must be a list`
  }
  for (const keyword of ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum']) {
    if (keyword in schema && typeof schema[keyword] !== 'number')
      yield `"${keyword}" must be a number`
  }
  if (!isObject(properties)) yield '"properties" must be an object'
  for (const [name, inner] of Object.entries(isObject(properties) ? properties : {})) {
    if (!isObject(inner) && typeof inner !== 'boolean') yield `${quoted(name)} is not a schema`
  }
  if (typeof $ref === 'string' && !resolves($ref, root)) {
    yield `$ref ${quoted($ref)} points to nothing inside the schema`
  }
}

function resolves(ref: string, root: JsonSchema): boolean {
  // The root, an anchor, an escaped pointer and a name under an `$id` get the benefit of the doubt.
  if (!ref.startsWith('#/')) return ref.startsWith('#') || '$id' in root
  return ref.includes('%') || resolveLocalRef(root, ref) !== undefined
}
