import { join } from 'node:path'
import { handle, type LambdaEvent } from '@hono/aws-lambda'
import type { Tool, ToolSearch } from '../../src/index.js'
import { nameTool } from '../../src/tool/name.js'
import { gatewayEvent } from '../../test/deploy/lambda.js'
import { agent, toolsift } from '../support/built.js'
import { prepareIndex } from '../support/contender.js'
import { answerableIn, fileOf, spread, toolsOf } from '../support/datasets.js'
import { inTurns, median, msOf, quantile } from '../support/numbers.js'
import { ROOT } from '../support/paths.js'
import { figure, printTable, times, whole } from '../support/report.js'
import { searchOverMcp, startServer, startToolsift } from '../support/server.js'

const QUERIES = 200
/** The first pass fills each query cache, and the second warms the compiler. */
const WARM_PASSES = 2
const TIMED_PASSES = 3

/** The same searches through each interface. All are repeats, so no inference hides the difference. */
export async function measureRequests(set: string, folder: string) {
  const tools = toolsOf(set)
  const queries = spread(answerableIn(set), QUERIES).map(({ query }) => query)
  await prepareIndex('toolsift', { catalog: fileOf(set, 'tools'), folder })
  const store = toolsift.createFileStore(folder)
  const { key } = await toolsift.createKey(store)
  const headers = { authorization: `Bearer ${key}` }

  const model = await toolsift.createOnnxEmbedder({ threads: 1 })
  const library = await toolsift.createToolSearch({ store, model })
  const handler = handle(toolsift.createApi({ store, embedder: model }))
  const toolbox = await toolboxOver(library, tools)
  const replyBytes = new Map<string, number>()
  for (const query of queries) {
    replyBytes.set(query, JSON.stringify(await library.search(query)).length)
  }

  const server = await startToolsift('--store', folder, '--keys')
  const bare = await startServer([join(ROOT, 'bench/programs/bare-server.js')])
  try {
    const passes = Array.from({ length: WARM_PASSES + TIMED_PASSES }, () => queries).flat()
    const timings = await inTurns(passes, {
      Library: (query) => msOf(() => library.search(query)),
      'Lambda handler': (query) => {
        const event = gatewayEvent('POST', '/v1/search', { key, body: { query } })
        return msOf(async () => {
          const { statusCode, body } = await handler(event as unknown as LambdaEvent)
          if (statusCode !== 200) throw new Error(body)
        })
      },
      'HTTP server': (query) => msOf(() => server.send('/v1/search', { query }, headers)),
      '`POST /mcp`': (query) => msOf(() => searchOverMcp(server, query, headers)),
      'Toolbox step': (query) => msOf(() => step(toolbox, query)),
      bare: (query) => msOf(() => bare.send('/', { query, bytes: replyBytes.get(query) })),
    })

    const timed = (all: number[]) => all.slice(WARM_PASSES * queries.length)
    const { bare: roundTrips, ...interfaces } = timings
    const libraryMs = median(timed(timings.Library))
    const roundTripMs = median(timed(roundTrips))
    const rows = Object.entries(interfaces).map(([name, all]) => ({
      name,
      medianMs: median(timed(all)),
      p95Ms: quantile(timed(all), 0.95),
    }))
    printTable(
      `A repeated search through each interface, ${whole(tools.length)} tools`,
      rows.map(({ name, medianMs, p95Ms }) => ({
        Interface: name,
        'Median ms': figure(medianMs),
        'p95 ms': figure(p95Ms),
        'Over the library': times(medianMs / libraryMs),
        'Adds, ms': figure(medianMs - libraryMs),
      })),
    )
    console.log(
      `The HTTP and MCP times include the client and loopback: the same round trip to a bare Node server takes ${figure(roundTripMs)} ms. The Lambda handler is the function’s adapter and app, called in this process with an API Gateway event. All three check an API key. A toolbox step runs \`search_tools\` and lists the tools for the next request.\n`,
    )
    return { tools: tools.length, roundTripMs, rows }
  } finally {
    await Promise.all([server.stop(), bare.stop(), model.close()])
  }
}

function toolboxOver(search: ToolSearch, tools: readonly Tool[]) {
  const runnable = tools.map((tool) => ({ ...nameTool(tool), run: () => undefined }))
  const byName = new Map(runnable.map((tool) => [tool.name, tool]))
  return agent.createToolbox({
    search,
    upstream: {
      sources: [...new Set(tools.flatMap(({ source }) => source ?? []))],
      resolve: ({ name }) => byName.get(name),
      async close() {},
    },
  })
}

async function step(toolbox: Awaited<ReturnType<typeof toolboxOver>>, query: string) {
  const { answers } = await toolbox.run([{ id: '1', name: 'search_tools', arguments: { query } }])
  const { found, text } = answers[0]!
  if (!found) throw new Error(text)
  await toolbox.tools()
}
