// toolsift beside toolpick, Orama and a plain cosine scan. Prints Markdown.
//   npm run bench -- [--sizes 180,528,4076,10000,100000] [--parts index,search,start]
//                    [--no-peers] [--queries MOST] [--chart FILE]
// A run of every system on all the queries of the three real sizes redraws docs/recall-latency.svg.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { inScratchFolder } from '../src/aws/archive.js'
import { drawChart } from './speed/chart.js'
import { measureSearching } from './speed/searching.js'
import { measureIndexing, measureStarting } from './speed/starting.js'
import { printResults, type Results } from './speed/tables.js'
import { PLANS, type Plan, workloadOf } from './speed/workloads.js'
import { installPeers, OURS, PEERS, prepareIndex } from './support/contender.js'
import { ROOT } from './support/paths.js'
import { chosen, progress, saveResults } from './support/report.js'

const { values: flags } = parseArgs({
  options: {
    sizes: { type: 'string' },
    parts: { type: 'string' },
    'no-peers': { type: 'boolean' },
    queries: { type: 'string' },
    chart: { type: 'string' },
  },
})
const sizes = chosen(
  flags.sizes,
  PLANS.map(({ size }) => size),
)
const parts = chosen(flags.parts, ['index', 'search', 'start'])
const peers = flags['no-peers'] ? [] : PEERS
const mostQueries = Number(flags.queries ?? Infinity)
if (!(mostQueries >= 1)) throw new Error('--queries takes a number, 1 or more.')

const results: Results = { searching: [], indexing: [], starting: [] }

async function measure(plan: Plan, scratch: string): Promise<void> {
  const timesIndexing = plan.isReal && parts.includes('index')
  if (!timesIndexing && parts.every((part) => part === 'index')) return
  const workload = workloadOf(plan, scratch, mostQueries)
  // Both encoders read the same snapshot.
  for (const system of ['toolsift' as const, ...(plan.isReal ? peers : [])]) {
    progress(`${plan.size} tools: ${system} indexes`)
    if (timesIndexing) results.indexing.push(await measureIndexing(workload, system))
    else await prepareIndex(system, workload.files)
  }
  if (parts.includes('search')) {
    progress(`${plan.size} tools: searching`)
    results.searching.push(...(await measureSearching(workload, [...OURS, ...peers])))
  }
  if (parts.includes('start')) {
    progress(`${plan.size} tools: starting`)
    results.starting.push(...(await measureStarting(workload, [...OURS, ...peers])))
  }
}

function saveChart(): void {
  const real = PLANS.filter(({ isReal }) => isReal).map(({ size }) => size)
  const rows = results.searching.filter(({ size }) => real.includes(size))
  const isWhole = rows.length === real.length * (OURS.length + PEERS.length) && !flags.queries
  const path = flags.chart ?? (isWhole && join(ROOT, 'docs/recall-latency.svg'))
  if (!path || rows.length === 0) return
  writeFileSync(path, drawChart(rows))
  progress(`Wrote ${path}`)
}

if (peers.length > 0) installPeers()
try {
  for (const plan of PLANS.filter(({ size }) => sizes.includes(size))) {
    await inScratchFolder((scratch) => measure(plan, scratch))
  }
} finally {
  // A failure at a large size should not cost the smaller ones' figures.
  printResults(results)
  saveResults('speed', results)
  saveChart()
}
