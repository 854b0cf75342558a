import { encodeText } from '../common/bytes.js'
import { isObject } from '../common/json.js'
import { LIMITS } from '../common/limits.js'
import type { ToolSpec } from '../tool/formats.js'

export const SEARCH_TOOL: ToolSpec = {
  name: 'search_tools',
  description:
    'Find and load more tools. Say what you need to do, as an action and its object. For a task of several steps, give one query for each.',
  inputSchema: {
    type: 'object',
    properties: {
      query: {
        anyOf: [
          { type: 'string' },
          { type: 'array', items: { type: 'string' }, minItems: 1, maxItems: LIMITS.queries },
        ],
      },
    },
    required: ['query'],
  },
}

export const OUTAGE =
  'Tool search is unavailable just now, so it is not known whether a tool fits. The tools that you already have still work.'

const NOTES = {
  strong: '',
  weak: 'These are the closest tools, and may not fit. If none does, say so in place of searching for the same thing again.',
  none: 'No tool fits. Do not search for this again: go on with what you have, or tell the user that you have no tool for it.',
}

export interface Hits {
  match: keyof typeof NOTES
  tools: { spec: ToolSpec; prerequisiteOf?: string }[]
}

/** What one search loaded, and what else the model should know. `note` may be empty. */
export interface Found {
  tools: ToolSpec[]
  note: string
}

export function foundOf({ match, tools }: Hits): Found {
  const order = tools
    .filter(({ prerequisiteOf }) => prerequisiteOf)
    .map(({ spec, prerequisiteOf }) => `${spec.name} is usually needed before ${prerequisiteOf}.`)
  return { tools: tools.map(({ spec }) => spec), note: [NOTES[match], ...order].join(' ').trim() }
}

/** Names alone, since the definitions reach the model as tools. */
export function writeFound({ tools, note }: Found): string {
  return JSON.stringify({ loaded: tools.map(({ name }) => name), note: note || undefined })
}

/** The names in a result that `writeFound` wrote. Any other text has none. */
export function readFound(text: string): string[] {
  try {
    const result: unknown = JSON.parse(text)
    const names = isObject(result) && Array.isArray(result.loaded) ? result.loaded : []
    return names.filter((name) => typeof name === 'string')
  } catch {
    return []
  }
}

/** Leaves the instructions under 300 tokens even when names are dense. */
const TOPIC_BYTES = 400

/** When to search, and for what. `more` says that `topics` is not all. */
export function instructionsFor(topics: readonly string[], more: boolean): string {
  const all = [...new Set(topics.map((topic) => topic.replace(/[\s\p{C}]+/gu, ' ')))].sort()
  let room = TOPIC_BYTES
  const named = all.filter((topic) => {
    room -= encodeText(`${topic}, `).length
    return room >= 0
  })
  const list = more || named.length < all.length ? [...named, 'and more'] : named
  return [
    `You have more tools than you can see. When a task needs an action or data that your tools do not cover, call ${SEARCH_TOOL.name} before you say that you cannot do it. What it finds is loaded for you to call, and stays loaded. If it says that nothing fits, stop searching.`,
    ...(named.length > 0 ? [`The tools cover: ${list.join(', ')}.`] : []),
  ].join(' ')
}
