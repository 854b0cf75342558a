import { RANKING } from './settings.js'
import { wordsOf } from './words.js'

/** All that ranking knows of a tool. */
export interface ToolText {
  /** Without its source. */
  name: string
  source: string
  description: string
  aliases: readonly string[]
  examples: readonly string[]
  parameters: readonly { name: string; description: string; values: readonly string[] }[]
}

/** One of the texts whose vectors add up to a tool's. */
export interface VectorPart {
  text: string
  weight: number
}

/** More examples than this add inference time and little else to a vector. All count as keywords. */
const EXAMPLES_EMBEDDED = 16
/** Past what a model reads, so that an edit out of its sight costs no inference. */
const LONGEST_TEXT = 4000

const spoken = (identifier: string) => wordsOf(identifier).join(' ')

export function vectorParts(tool: ToolText): VectorPart[] {
  const weights = RANKING.vector
  const name = spoken(tool.name) || tool.name
  const head = tool.description ? `${name}: ${tool.description}` : name
  const parameters = tool.parameters.map((it) => `${spoken(it.name)} ${it.description}`.trim())
  const examples = tool.examples.slice(0, EXAMPLES_EMBEDDED)
  return [
    { text: head, weight: weights.head },
    { text: [head, ...parameters].join(' '), weight: weights.full },
    { text: name, weight: weights.name },
    { text: spoken(tool.source), weight: weights.source },
    { text: tool.aliases.join(', '), weight: weights.aliases },
    ...examples.map((text) => ({ text, weight: weights.examples / examples.length })),
  ]
    .filter(({ text }) => text !== '')
    .map(({ text, weight }) => ({ text: text.slice(0, LONGEST_TEXT), weight }))
}

export type Field = keyof typeof RANKING.fields

export function keywordFields(tool: ToolText): Record<Field, readonly string[]> {
  return {
    name: [tool.source, tool.name],
    aliases: tool.aliases,
    description: [tool.description],
    examples: tool.examples,
    parameterNames: tool.parameters.map(({ name }) => name),
    parameterText: tool.parameters.flatMap(({ description, values }) => [description, ...values]),
  }
}
