import { startsWithSource } from '../tool/name.js'
import { walkSchema } from '../tool/schema.js'
import { isReadOnly, type JsonSchema, type NamedTool } from '../tool/tool.js'
import { RANKING, TUNED } from './settings.js'
import { firstTokens, termsOf, wordsOf } from './words.js'

/** What a wrong call can do. A tool that says it is destructive may only overwrite. */
export const HARM = { none: 0, destructive: 1, deletes: 2 } as const

/** All that ranking knows of a tool. */
export interface ToolText {
  /** The tool's name, without its source. */
  name: string
  source: string
  description: string
  aliases: readonly string[]
  examples: readonly string[]
  parameters: readonly { name: string; description: string; values: readonly string[] }[]
  /** How many arguments a call must have. */
  requiredCount: number
  isDeprecated: boolean
  harm: (typeof HARM)[keyof typeof HARM]
}

/** One of the texts whose vectors add up to a tool's. */
export interface VectorPart {
  text: string
  weight: number
}

/** More examples than this add inference time and little else to a vector. All count as keywords. */
const EXAMPLES_EMBEDDED = 16
/** Parameter names past these would be cut from the summary anyway. */
const PARAMETERS_SUMMARISED = RANKING.summaryTokens / 2

const spoken = (identifier: string) => wordsOf(identifier).join(' ')

/** Cached vectors are kept under this. Raise the first number with any change to `vectorParts`. */
export const VECTOR_RECIPE = [
  2,
  RANKING.summaryTokens,
  ...[RANKING.vector, TUNED.vector].flatMap(Object.values),
].join()

/** What fills the start of many descriptions and says nothing of the tool, with what to keep of it. */
const NOISE: [RegExp, string][] = [
  [/<\/?(?:[abip]|br|code|div|em|h\d|li|ol|pre|span|strong|ul)\b[^<>]*>/gi, ' '],
  [/!?\[([^[\]]*)\]\([^()]*\)/g, '$1'],
  [/https?:\/\/\S+|[*`]+|^#+ /gm, ''],
  [
    /\b(?:required (?:oauth2? )?(?:scopes?|permissions?)|(?:scopes?|permissions?) required)\s*:\s*.*?(?:\.\s|$)/gim,
    '',
  ],
  [/,?\s+send\s+an?\s+[A-Z]{3,6}\s+request\s+to\s+\S+/g, '.'],
]
/** The summary is cut long before this, however much of a description is noise. */
const DESCRIPTION_READ = 1500

function withoutNoise(description: string): string {
  return NOISE.reduce(
    (text, [noise, kept]) => text.replace(noise, kept),
    description.slice(0, DESCRIPTION_READ),
  )
}

export function vectorParts(tool: ToolText, isTuned: boolean): VectorPart[] {
  const weights = (isTuned ? TUNED : RANKING).vector
  const name = spoken(tool.name) || tool.name
  const parameters = tool.parameters.filter((it) => it.name).slice(0, PARAMETERS_SUMMARISED)
  const summary = `${spoken(tool.source)} ${name}: ${withoutNoise(tool.description)} ${parameters.map((it) => spoken(it.name)).join(', ')}`
  const examples = tool.examples.slice(0, EXAMPLES_EMBEDDED)
  return [
    { text: firstTokens(summary, RANKING.summaryTokens), weight: weights.summary },
    { text: name, weight: weights.name },
    { text: tool.aliases.join(', '), weight: weights.aliases },
    ...examples.map((text) => ({ text, weight: weights.examples / examples.length })),
  ].filter(({ text, weight }) => weight > 0 && text.trim() !== '')
}

export type Field = keyof typeof RANKING.fields

export type KeywordFields = Partial<Record<Field, readonly string[]>>

export function keywordFields(tool: ToolText): Record<Field, readonly string[]> {
  return {
    name: [tool.source, tool.name],
    aliases: tool.aliases,
    description: [tool.description],
    examples: tool.examples,
    parameterNames: [tool.parameters.map(({ name }) => name).join(' ')],
    parameterText: [
      tool.parameters
        .map(({ description, values }) => `${description} ${values.join(' ')}`)
        .join(' '),
    ],
  }
}

/** Said of the tool itself, and not of one of its arguments. */
const DEPRECATED =
  /(?:^|[.!]\s)\W{0,4}(?:deprecated|obsolete)\b(?! \w{3,}s\b)|[[(]deprecated[\])]|\bthis \w+ (?:is|has been) (?:now )?deprecated/im
const DELETING_VERBS =
  'delete remove destroy drop purge erase wipe terminate kill revoke cancel truncate ban flush clear reset trash void discard'.split(
    ' ',
  )
/** People also ask with words that mostly mean something else in a tool's name. */
const DELETING_TERMS = new Set(
  termsOf(`${DELETING_VERBS.join(' ')} rid nuke kick tear scrap clean forget`),
)

const RESTORES = /\b(?:restor|recover|undelet|undo\b|unban)/i

export const asksToDelete = (request: string) =>
  !RESTORES.test(request) && termsOf(request).some((term) => DELETING_TERMS.has(term))

export function harmOf(tool: NamedTool): ToolText['harm'] {
  if (isReadOnly(tool)) return HARM.none
  // Not stems: `list_deleted_files` deletes nothing.
  const deletes = wordsOf(tool.originalName).some((word) => DELETING_VERBS.includes(word))
  if (deletes || tool.http?.method === 'DELETE') return HARM.deletes
  return tool.annotations?.destructiveHint ? HARM.destructive : HARM.none
}

/** The text that a tool is found by. */
export function toolTextOf(tool: NamedTool): ToolText {
  const { originalName, source = '', aliases = [], examples = [] } = tool
  const title = tool.title ?? tool.annotations?.title
  return {
    name: startsWithSource(originalName, source)
      ? originalName.slice(source.length).replace(/^[_\-./: ]+(?=.)/, '')
      : originalName,
    source,
    description: [title, tool.description].filter(Boolean).join('. ').trim(),
    aliases,
    examples,
    isDeprecated: DEPRECATED.test(`${title ?? ''}\n${tool.description.slice(0, DESCRIPTION_READ)}`),
    harm: harmOf(tool),
    parameters: parametersOf(tool.inputSchema),
    requiredCount: Array.isArray(tool.inputSchema.required) ? tool.inputSchema.required.length : 0,
  }
}

function parametersOf(root: JsonSchema): ToolText['parameters'] {
  const parameters: ToolText['parameters'][number][] = []
  walkSchema(root, (schema, name = '') => {
    const description = typeof schema.description === 'string' ? schema.description : ''
    const values = [schema.enum, schema.const].flat().filter((value) => typeof value === 'string')
    if (name || description || values.length > 0) parameters.push({ name, description, values })
  })
  return parameters
}
