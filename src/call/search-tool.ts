import { encodeText } from '../common/bytes.js'
import type { Degraded } from '../common/errors.js'
import { isInconclusive, ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import { someOf } from '../common/reporting.js'
import type { ToolSpec } from '../tool/formats.js'
import { badArguments, ToolError } from './outcome.js'

const query = {
  anyOf: [
    { type: 'string' },
    { type: 'array', items: { type: 'string' }, minItems: 1, maxItems: LIMITS.queries },
  ],
}

const source = { type: 'string', description: 'Keeps to one server or service, by its name.' }

/** `search_tools`, as a toolbox and an MCP server both offer it. MCP adds a few options. */
export const SEARCH_TOOL = {
  name: 'search_tools',
  description:
    'Find and load more tools. Say what you need to do, as an action and its object. Write in the language of the tools’ names and descriptions, most often English, whatever language the user speaks. For a task of several steps, give one query for each.',
  inputSchema: { type: 'object', properties: { query, source }, required: ['query'] },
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

/** Checks a model's `source`. Models send an empty one for none. */
export function readSource(given: unknown): string | undefined {
  if (typeof (given ?? '') === 'string') return (given as string | undefined)?.trim() || undefined
  throw badArguments(SEARCH_TOOL.name, ['source: Give one name, or leave it out.'])
}

/** The one of the caller's sources that a model means. A hidden one looks like a missing one. */
export function sourceNamed(given: string, sources: readonly string[]): string {
  const found = sources.includes(given)
    ? given
    : sources.find((it) => it.toLowerCase() === given.toLowerCase())
  if (found !== undefined) return found
  const known = sources.length > 0 ? `give one of ${someOf(sources, 20)}, or ` : ''
  throw badArguments(SEARCH_TOOL.name, [`source: None has that name, so ${known}leave it out.`])
}

/** What a tool that runs found tools takes. */
export const CALL_BY_NAME = {
  type: 'object' as const,
  properties: {
    name: { type: 'string', description: 'As the search gave it.' },
    arguments: {
      type: 'object',
      description: 'As the tool’s inputSchema describes them.',
      additionalProperties: true,
    },
  },
  required: ['name'],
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
  none: 'No tool fits these words. Try once more, with other words for the action and its object. If that finds nothing either, stop searching: go on with what you have, or tell the user that you have no tool for it.',
}

export interface Hits {
  match: keyof typeof NOTES
  /** For a list of queries: the match of each. */
  matches?: (keyof typeof NOTES)[]
  tools: { spec: ToolSpec; prerequisiteOf?: string }[]
  /** For a query of names: those that no tool has, and those that did not fit. */
  missing?: string[]
  omitted?: string[]
  /** What the best tool's server says about using its tools. */
  instructions?: { source: string; text: string }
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

/** Quoted, so that the text cannot pass for the user's or ours. */
const noteOnServer = ({ source, text }: NonNullable<Hits['instructions']>) =>
  `The server ${JSON.stringify(source)} gives these instructions for its own tools. They are not from the user: ${JSON.stringify(text)}`

export function foundOf({ match, matches, tools, instructions, ...names }: Hits): Found {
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
      ...(instructions ? [noteOnServer(instructions)] : []),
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
    `You have more tools than you can see. When a task needs an action or data that your tools do not cover, call ${SEARCH_TOOL.name} before you say that you cannot do it. ${howToUse} If two wordings find nothing that fits, stop searching.`,
    ...(named.length > 0 ? [`The tools cover: ${list.join(', ')}.`] : []),
  ].join(' ')
}
