/**
 * Tokens spent on tools in one turn, with every tool given and with a toolbox.
 *
 *   npm run bench:tokens -- DATASET_FOLDER…
 *
 * A folder holds tools.jsonl and queries.jsonl. Tokens are o200k_base tokens of the Chat
 * Completions JSON. The toolbox's count has its instructions, `search_tools`, what one search for
 * the query loads, and that search's call and result.
 */
import { basename, join } from 'node:path'
import { parseArgs } from 'node:util'
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import type { ChatCompletionMessageParam } from 'openai/resources/chat/completions/completions'
import { forOpenAIChat } from '../src/agent/adapters/openai.js'
import { createToolbox, type Toolbox, type ToolRunner, toDefinition } from '../src/agent/index.js'
import { createToolSearch, type Tool } from '../src/index.js'
import { estimateTokens } from '../src/tool/formats.js'
import { nameTool } from '../src/tool/name.js'
import { type Labelled, readLines } from './support/datasets.js'
import { mean } from './support/numbers.js'
import { percent } from './support/report.js'

/** What a provider charges for a cached token, as a share of a fresh one. */
const CACHED_PRICE = 0.1
const LONG_TURNS = 5

const { values, positionals } = parseArgs({
  options: { store: { type: 'string' } },
  allowPositionals: true,
})
if (positionals.length === 0) {
  console.error('Usage: npm run bench:tokens -- [--store FOLDER] DATASET_FOLDER…')
  process.exit(2)
}

const tokensOf = (value: unknown) => countTokens(JSON.stringify(value))

/** Searches once for each query, and counts what the next request then carries. */
async function tokensAfter(toolbox: Toolbox, queries: readonly string[]): Promise<number> {
  const agent = forOpenAIChat(toolbox)
  const messages: ChatCompletionMessageParam[] = []
  for (const [i, query] of queries.entries()) {
    const search = { name: 'search_tools', arguments: JSON.stringify({ query }) }
    messages.push(
      { role: 'user', content: query },
      { role: 'assistant', tool_calls: [{ id: `call_${i}`, type: 'function', function: search }] },
    )
    messages.push(...(await agent.respond(messages)).results)
  }
  const searches = messages.filter(({ role }) => role !== 'user')
  return countTokens(toolbox.instructions) + tokensOf([await agent.tools(messages), searches])
}

async function measure(folder: string) {
  const catalog = join(folder, 'tools.jsonl')
  const tools = readLines<Tool>(catalog).map((tool) => nameTool(tool))
  const labelled = readLines<Labelled>(join(folder, 'queries.jsonl'))
  // A query that no tool fits loads little, and would flatter the saving.
  const queries = labelled.filter((it) => it.tools.length > 0).map(({ query }) => query)

  const search = await createToolSearch({ catalog, store: values.store })
  const byName = new Map(tools.map((tool) => [tool.name, { ...tool, run: () => undefined }]))
  const upstream: ToolRunner = {
    sources: [...new Set(tools.flatMap(({ source }) => source ?? []))],
    resolve: ({ name }) => byName.get(name),
    async close() {},
  }
  const hasSources = tools.every(({ source }) => source)
  const toolbox = await createToolbox({
    search,
    ...(hasSources ? { upstream } : { tools: [...byName.values()] }),
    onError: (error) => {
      console.error(error)
      process.exit(1)
    },
  })

  const oneTurn: number[] = []
  const manyTurns: number[] = []
  for (const query of queries) oneTurn.push(await tokensAfter(toolbox, [query]))
  for (let i = LONG_TURNS; i <= queries.length; i += LONG_TURNS) {
    manyTurns.push(await tokensAfter(toolbox, queries.slice(i - LONG_TURNS, i)))
  }
  await search.close()

  const definitions = tools.map((tool) => toDefinition(tool, 'openai-chat'))
  const all = tokensOf(definitions)
  const ratios = definitions.map((it) => estimateTokens(it) / tokensOf(it))
  return {
    tools: tools.length,
    queries: queries.length,
    'tokens, every tool': all,
    'tokens, instructions': countTokens(toolbox.instructions),
    'tokens, before a search': await tokensAfter(toolbox, []),
    'tokens, after a search': Math.round(mean(oneTurn)),
    saved: percent(1 - mean(oneTurn) / all),
    'saved, worst query': percent(1 - Math.max(...oneTurn) / all),
    [`saved, after ${LONG_TURNS} searches`]: percent(1 - mean(manyTurns) / all),
    'saved, if only the full list is cached': percent(1 - mean(oneTurn) / (all * CACHED_PRICE)),
    'estimateTokens over true count': mean(ratios).toFixed(2),
    'estimateTokens, lowest': Math.min(...ratios).toFixed(2),
    'estimateTokens, share too low': percent(mean(ratios.map((ratio) => Number(ratio < 1)))),
  }
}

for (const folder of positionals) {
  console.log(basename(folder))
  console.table(await measure(folder))
}
