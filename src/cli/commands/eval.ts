import type { Command } from 'commander'
import { count } from '../../common/reporting.js'
import type { Evaluation, Miss } from '../../quality/evaluate.js'
import { evaluate, replayUsage } from '../../quality/evaluate.js'
import { createMemoryStore } from '../../store/memory-store.js'
import { openSearch, readLabelledQueries } from '../open.js'
import type { SearchFlags } from '../options.js'
import { note, percent, print, printJson, printTable, showProgress } from '../output.js'

interface EvalFlags extends SearchFlags {
  queries: string
  usage?: string
  minRecall?: number
}

const MISSES_SHOWN = 10
const QUERY_LENGTH = 160

export async function runEval(options: EvalFlags, command: Command): Promise<void> {
  const queries = await readLabelledQueries(options.queries)
  const usage = options.usage && (await readLabelledQueries(options.usage))
  const search = await openSearch(options, usage ? { feedbackStore: createMemoryStore() } : {})
  if (usage) {
    if (!search.report)
      command.error(
        'error: --usage builds a snapshot of its own, so it needs --catalog or --config',
      )
    await replayUsage(search, usage, showProgress)
    await search.reload()
  }
  const result = await evaluate(search, queries, showProgress)

  const { minRecall } = options
  if (options.json) printJson(result)
  else printEvaluation(result, minRecall === undefined ? MISSES_SHOWN : result.misses.length)
  if (minRecall !== undefined && result.recallAt5 < minRecall) {
    note(`recall@5 is ${percent(result.recallAt5)}, below the bar of ${percent(minRecall)}.`)
    process.exitCode = 1
  }
}

function printEvaluation(result: Evaluation, missesShown: number): void {
  const { misses, matches, tokens, found, lookups } = result
  const strong = matches.answerable.strong + matches.unanswerable.strong
  for (const miss of misses.slice(0, missesShown)) print(describeMiss(miss))
  if (misses.length > missesShown)
    print(
      `… and ${count(misses.length - missesShown, 'more miss', 'more misses')}, which --json lists.\n`,
    )
  printTable(
    ['measure', 'result', 'meaning'],
    [
      ['hit@1', percent(result.hitAt1), 'the first tool is a needed one'],
      ['recall@5', percent(result.recallAt5), 'needed tools that are in the first five'],
      ['complete@5', percent(result.completeAt5), 'every needed tool is in the first five'],
      ['MRR', result.mrr.toFixed(3), 'mean of 1 / the rank of the first needed tool'],
      ...(strong > 0
        ? [
            [
              'strong is right',
              percent(found.strong / strong),
              'strong replies that hold a needed tool',
            ],
          ]
        : []),
      ...(lookups.needed > 0
        ? [
            [
              'lookups',
              percent(lookups.returned / lookups.needed),
              'tools in "needs" that are in the first five',
            ],
          ]
        : []),
      [
        'tokens saved',
        percent(tokens.saved),
        `about ${count(tokens.perSearch, 'token')} a search, of ${count(tokens.catalog, 'token')}`,
      ],
    ],
  )
  print('')
  const levels = Object.entries(matches).map(([kind, { strong, weak, none }]) =>
    [kind, strong, weak, none].map(String),
  )
  printTable(['queries', 'strong', 'weak', 'none'], levels)
}

function describeMiss({ query, missed, found }: Miss): string {
  const wanted = missed.map(({ name, rank }) => (rank ? `${name} (rank ${rank})` : name))
  const asked = [query].flat().join(' | ').replace(/\s+/g, ' ').slice(0, QUERY_LENGTH)
  return `"${asked}"\n  missed  ${wanted.join(', ')}\n  found   ${found.join(', ') || 'nothing'}\n`
}
