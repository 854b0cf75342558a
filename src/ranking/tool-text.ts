import { startsWithSource } from '../tool/name.js'
import { walkSchema } from '../tool/schema.js'
import type { JsonSchema, NamedTool } from '../tool/tool.js'
import { RANKING } from './settings.js'
import { firstTokens, wordsOf } from './words.js'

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
export const VECTOR_RECIPE = [1, RANKING.summaryTokens, ...Object.values(RANKING.vector)].join()

export function vectorParts(tool: ToolText): VectorPart[] {
  const weights = RANKING.vector
  const name = spoken(tool.name) || tool.name
  const parameters = tool.parameters.filter((it) => it.name).slice(0, PARAMETERS_SUMMARISED)
  const summary = `${spoken(tool.source)} ${name}: ${tool.description} ${parameters.map((it) => spoken(it.name)).join(', ')}`
  const examples = tool.examples.slice(0, EXAMPLES_EMBEDDED)
  return [
    { text: firstTokens(summary, RANKING.summaryTokens), weight: weights.summary },
    { text: name, weight: weights.name },
    { text: tool.aliases.join(', '), weight: weights.aliases },
    ...examples.map((text) => ({ text, weight: weights.examples / examples.length })),
  ].filter(({ text }) => text.trim() !== '')
}

export type Field = keyof typeof RANKING.fields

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
