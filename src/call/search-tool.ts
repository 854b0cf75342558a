import { encodeText } from '../common/bytes.js'
import type { Degraded } from '../common/errors.js'
import { isInconclusive, ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { ToolSpec } from '../tool/formats.js'
import { badArguments, ToolError } from './outcome.js'

const query = {
  anyOf: [
    { type: 'string' },
    { type: 'array', items: { type: 'string' }, minItems: 1, maxItems: LIMITS.queries },
  ],
}

/** `search_tools`, as a toolbox and an MCP server both offer it. MCP adds a few options. */
export const SEARCH_TOOL = {
  name: 'search_tools',
  description:
    'Find and load more tools. Say what you need to do, as an action and its object. For a task of several steps, give one query for each.',
  inputSchema: { type: 'object', properties: { query }, required: ['query'] },
} satisfies ToolSpec

/** Checks a model's `query`. Models sometimes write a list as JSON text. */
export function readQuery(given: unknown): string | string[] {
  let queries = [given].flat()
  try {
    const list: unknown = typeof given === 'string' && JSON.parse(given)
    if (Array.isArray(list)) queries = list
  } catch {
    // It is an ordinary query.
  }
  const isText = (text: unknown): text is string => typeof text === 'string' && text.trim() !== ''
  if (queries.length > 0 && queries.length <= LIMITS.queries && queries.every(isText))
    return queries.length === 1 ? queries[0]! : queries
  throw badArguments(SEARCH_TOOL.name, [
    `query: Give text, or a list of 1 to ${LIMITS.queries} texts.`,
  ])
}

/** An empty answer from a search that is not fully working must not read as "no tool fits". */
export function refuseInconclusive(degraded: readonly Degraded[] = []): void {
  if (!isInconclusive(degraded)) return
  throw new ToolsiftError(
    'search_unavailable',
    `The search found nothing, but is degraded: ${degraded}.`,
  )
}

/** What the model is told when a search fails. The cause goes to `onError`. */
export function outage(error: unknown, onError: (error: unknown) => void): ToolError {
  if (error instanceof ToolError) return error
  onError(error)
  return new ToolError(
    'Tool search is unavailable just now, so it is not known whether a tool fits. The tools that you already have still work.',
  )
}

const NOTES = {
  strong: '',
  weak: 'These are the closest tools, and may not fit. If none does, say so in place of searching for the same thing again.',
  none: 'No tool fits. Do not search for this again: go on with what you have, or tell the user that you have no tool for it.',
}

export interface Hits {
  match: keyof typeof NOTES
  /** For a list of queries: the match of each. */
  matches?: (keyof typeof NOTES)[]
  tools: { spec: ToolSpec; prerequisiteOf?: string }[]
  /** For a query of names: those that no tool has, and those that did not fit. */
  missing?: string[]
  omitted?: string[]
}

/** What one search loaded, and what else the model should know. `note` may be empty. */
export interface Found {
  tools: ToolSpec[]
  note: string
}

/** Names the queries of a list that are not strong, unless none of them is. */
export function doubtedIn(matches: Hits['matches']): string | undefined {
  if (!matches?.includes('strong')) return undefined
  return matches.flatMap((match, i) => (match === 'strong' ? [] : `query ${i + 1}`)).join(' and ')
}

export function notesOnNames({
  missing = [],
  omitted = [],
}: Pick<Hits, 'missing' | 'omitted'>): string[] {
  return [
    ...(missing.length > 0 ? [`No tool is named ${missing.join(', ')}.`] : []),
    ...(omitted.length > 0
      ? [`Left out for lack of room: ${omitted.join(', ')}. Ask for those again.`]
      : []),
  ]
}

export function foundOf({ match, matches, tools, ...names }: Hits): Found {
  const doubted = match === 'weak' && doubtedIn(matches)
  const order = tools
    .filter(({ prerequisiteOf }) => prerequisiteOf)
    .map(({ spec, prerequisiteOf }) => `${spec.name} is usually needed before ${prerequisiteOf}.`)
  return {
    tools: tools.map(({ spec }) => spec),
    note: [
      ...notesOnNames(names),
      doubted ? `For ${doubted}: ${NOTES.weak}` : NOTES[match],
      ...order,
    ]
      .join(' ')
      .trim(),
  }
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
