import { existsSync } from 'node:fs'
import { type Command, Option } from 'commander'
import { LIMITS } from '../../common/limits.js'
import type { SearchReply } from '../../search/reply.js'
import type { WhyReply } from '../../search/why.js'
import { FORMATS, type Format } from '../../tool/formats.js'
import { addCatalogOptions } from '../catalog-options.js'
import {
  addStoreOptions,
  encoderOption,
  jsonOption,
  listOption,
  modelOption,
  numberFrom,
  type SearchFlags,
  scopesOption,
} from '../options.js'
import { note, print, printJson } from '../output.js'

interface Options extends SearchFlags {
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

export function addSearch(program: Command): void {
  const command = program
    .command('search')
    .description('find the tools for a task')
    .usage('"QUERY" ["QUERY"…] [options]')
    .argument('[query...]', 'the task in quotes, or one query for each step')
  addCatalogOptions(command)
    .option(
      '-n, --limit <count>',
      'how many tools (default: 5)',
      numberFrom(1, LIMITS.results, { whole: true }),
    )
    .option('--context <text>', 'the user’s own message, blended in')
    .option('--profile <name>', 'keep to a profile’s tools')
    .addOption(listOption('--source <list>', 'keep to these sources'))
    .addOption(listOption('--category <list>', 'keep to these categories'))
    .addOption(listOption('--tag <list>', 'keep to tools with any of these tags'))
    .option('--read-only', 'keep to read-only tools')
    .addOption(listOption('--exclude <list>', 'leave these tools out'))
    .option('--min-score <score>', 'drop tools that score lower', numberFrom(0, 2))
    .option('--drop-off <share>', 'drop tools below this share of the best score', numberFrom(0, 1))
    .option(
      '--max-tokens <count>',
      'a budget for the definitions',
      numberFrom(1, 10_000_000, { whole: true }),
    )
    .addOption(
      new Option('--format <provider>', 'the shape of definitions in --json').choices(FORMATS),
    )
    .option('--explain', 'show the parts of each score')
    .option('--why <tool>', 'show one tool’s rank and indexed text, or the rule that hides it')
    .addOption(
      new Option('--url <url>', 'ask a running API, with the key in TOOLSIFT_API_KEY').conflicts([
        'catalog',
        'store',
        'stack',
        'model',
      ]),
    )
    .addOption(scopesOption())
    .addOption(encoderOption())
  addStoreOptions(command).addOption(modelOption()).addOption(jsonOption()).action(run)
}

async function run(queries: string[], options: Options, command: Command): Promise<void> {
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
    ? (await import('../../agent/client.js')).createClient({
        url,
        apiKey: process.env.TOOLSIFT_API_KEY,
      })
    : await (await import('../open.js')).openSearch(options)
  const caller = scopes && { scopes }
  if (options.why) {
    const why = await search.why({ ...request, tool: options.why }, caller)
    if (options.json) printJson(why)
    else printWhy(why)
  } else if (options.json) printJson(await search.search({ ...request, format }, caller))
  else await printReply(await search.search(request, caller))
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
}

async function printReply({
  match,
  tools,
  included,
  hint,
  degraded = [],
}: SearchReply): Promise<void> {
  const [{ printTable }, { DEGRADED }] = await Promise.all([
    import('../table.js'),
    import('../../search/reply.js'),
  ])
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
  if (match === 'weak') note('\nA weak match: the catalog may have no tool for this.')
  for (const reason of degraded) note(`warning: ${DEGRADED[reason]}`)
}
