import { existsSync } from 'node:fs'
import type { Command } from 'commander'
import { createClient } from '../../agent/client.js'
import { doubtedIn, notesOnNames } from '../../call/search-tool.js'
import { DEGRADED } from '../../common/errors.js'
import type { SearchReply, WhyReply } from '../../schema/replies.js'
import type { Format } from '../../tool/formats.js'
import { openSearch } from '../open.js'
import type { SearchFlags } from '../options.js'
import { note, print, printJson, printTable } from '../output.js'

interface QueryFlags extends SearchFlags {
  limit?: number
  context?: string
  profile?: string
  source?: string[]
  category?: string[]
  tag?: string[]
  readOnly?: boolean
  exclude?: string[]
  minScore?: number
  dropOff?: number
  maxTokens?: number
  format?: Format
  explain?: boolean
  why?: string
  url?: string
}

export async function runSearch(
  queries: string[],
  options: QueryFlags,
  command: Command,
): Promise<void> {
  // In `--catalog tools "a query"`, the option has taken the query for one more path.
  const { catalog = [] } = options
  if (queries.length === 0 && catalog.length > 1 && !existsSync(catalog.at(-1)!))
    queries.push(catalog.pop()!)
  if (queries.length === 0 || queries.some((query) => query.trim() === ''))
    command.error('error: the query is empty')
  const { limit, context, profile, exclude, minScore, dropOff, maxTokens, format, explain } =
    options
  const { source: sources, category: categories, tag: tags, readOnly } = options
  const filter =
    sources || categories || tags || readOnly ? { sources, categories, tags, readOnly } : undefined
  // Single words can only be one query that was typed without quotes.
  const query = queries.some((text) => /\s/.test(text)) ? queries : queries.join(' ')
  const request = {
    query,
    limit,
    context,
    profile,
    filter,
    exclude,
    minScore,
    dropOff,
    maxTokens,
    explain,
  }

  const { url, scopes } = options
  // The key is no flag, since other users of the machine can read those.
  const search = url
    ? createClient({
        url,
        apiKey: process.env.TOOLSIFT_API_KEY,
      })
    : await openSearch(options)
  const caller = scopes && { scopes }
  if (options.why) {
    const why = await search.why({ ...request, tool: options.why }, caller)
    if (options.json) printJson(why)
    else printWhy(why)
  } else if (options.json) printJson(await search.search({ ...request, format }, caller))
  else printReply(await search.search(request, caller))
}

function printWhy({ tool, notSearched, queries = [], indexed }: WhyReply): void {
  if (notSearched) print(`${tool} is not searched. ${notSearched}`)
  for (const { rank, of, score, explain, match } of queries) {
    const parts = Object.entries(explain).map(([part, value]) => `${part} ${value.toFixed(2)}`)
    print(
      `${tool} ranks ${rank} of ${of}, with ${score.toFixed(2)} (${parts.join(', ')}). The query’s match is ${match}.`,
    )
  }
  print('\nIts meaning comes from:')
  for (const text of indexed.meaning) print(`  ${text.replace(/\s+/g, ' ')}`)
  print('Its keywords come from:')
  for (const [field, text] of Object.entries(indexed.keywords)) print(`  ${field}: ${text}`)
  if (!indexed.borrowed) return
  print(`It borrows from the phrasebook’s ${indexed.borrowed.from.join(', ')}:`)
  print(
    `  their meaning${indexed.borrowed.words.length > 0 ? `, and the word stems ${indexed.borrowed.words.join(' ')}` : ''}`,
  )
}

function printReply({
  match,
  matches,
  tools,
  included,
  hint,
  degraded = [],
  ...names
}: SearchReply): void {
  const parts = Object.keys(tools[0]?.explain ?? {})
  const rows = tools.map(({ name, score, explain = {}, prerequisiteOf, definition }) => [
    name,
    ...[score, ...Object.values<number>(explain)].map((value) => value.toFixed(2)),
    `${prerequisiteOf ? `(needed by ${prerequisiteOf}) ` : ''}${definition.description}`,
  ])
  if (hint) print(hint)
  else printTable(['tool', 'score', ...parts, 'description'], rows)
  if (included.length > 0)
    print(`\nAlways included: ${included.map(({ name }) => name).join(', ')}`)
  for (const text of notesOnNames(names)) note(text)
  if (match === 'weak')
    note(`\nA weak match: the catalog may have no tool for ${doubtedIn(matches) ?? 'this'}.`)
  for (const reason of degraded) note(`warning: ${DEGRADED[reason]}`)
}
