import { encodeText } from '../common/bytes.js'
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

/** The queries in a model's `query`. Models sometimes write a list as JSON text. */
export function queriesIn(query: unknown): unknown[] {
  try {
    const list: unknown = typeof query === 'string' && JSON.parse(query)
    if (Array.isArray(list)) return list
  } catch {
    // It is an ordinary query.
  }
  return [query].flat()
}

/** Whether a search that found nothing might have found something, were all of it working. */
export function isInconclusive(degraded: readonly string[] = []): boolean {
  return degraded.some((reason) =>
    ['model_unavailable', 'snapshot_stale', 'catalog_incomplete'].includes(reason),
  )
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

/** Leaves the instructions under 300 tokens even when names are dense. */
const TOPIC_BYTES = 400

/**
 * When to search, and for what.
 *
 * @param howToUse A sentence on what to do with a found tool.
 * @param more Whether there are topics beyond these.
 */
export function instructionsFor(howToUse: string, topics: readonly string[], more = false): string {
  const all = [...new Set(topics.map((topic) => topic.replace(/[\s\p{C}]+/gu, ' ')))].sort()
  let room = TOPIC_BYTES
  const named = all.filter((topic) => {
    room -= encodeText(`${topic}, `).length
    return room >= 0
  })
  const list = more || named.length < all.length ? [...named, 'and more'] : named
  return [
    `You have more tools than you can see. When a task needs an action or data that your tools do not cover, call ${SEARCH_TOOL.name} before you say that you cannot do it. ${howToUse} If it says that nothing fits, stop searching.`,
    ...(named.length > 0 ? [`The tools cover: ${list.join(', ')}.`] : []),
  ].join(' ')
}
