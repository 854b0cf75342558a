// Mixed load on `toolsift serve` over loopback, while new snapshots are published. Prints Markdown,
// and exits with 1 after any error.
//   npm run bench:soak -- [minutes, default 10] [--set seal-tools]
import { execFileSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { inScratchFolder } from '../src/aws/archive.js'
import { messageOf } from '../src/common/errors.js'
import type { SearchReply } from '../src/index.js'
import { CHECK_EVERY_MS } from '../src/state/follow.js'
import { toolsift } from './support/built.js'
import { prepareIndex } from './support/contender.js'
import { answerableIn, fileOf, toolsOf } from './support/datasets.js'
import { mean, median, msOf, quantile, range, sum } from './support/numbers.js'
import { figure, printTable, progress, saveResults, whole } from './support/report.js'
import { type Server, searchOverMcp, startToolsift } from './support/server.js'

const LONGEST_MINUTES = 120
const CLIENTS = 4
/** No client sends more often than this, which bounds the count. */
const REQUEST_EVERY_MS = 25
/** Long enough for the server to notice each snapshot. */
const PUBLISH_EVERY_MS = 1.5 * CHECK_EVERY_MS
const SAMPLE_EVERY_MS = 1000
const PERIODS = 5

const { values: flags, positionals } = parseArgs({
  options: { set: { type: 'string', default: 'seal-tools' } },
  allowPositionals: true,
})
const minutes = Number(positionals[0] ?? 10)
if (!(minutes >= 0.5 && minutes <= LONGEST_MINUTES)) {
  throw new Error(`Give the minutes as a number from 0.5 to ${LONGEST_MINUTES}.`)
}

const tools = toolsOf(flags.set)
const queries = answerableIn(flags.set).map(({ query }) => query)
const errors = new Map<string, number>()
const published = new Set<string>()
const served = new Set<string>()
const requests: { minute: number; ms: number }[] = []
const samples: { minute: number; mb: number }[] = []

/** The kinds of request, which each client goes round. Each takes a number that is never reused. */
function mixOf(server: Server): ((n: number) => Promise<unknown>)[] {
  const queryAt = (n: number) => queries[n % queries.length]!
  async function search(request: object): Promise<SearchReply> {
    const reply: SearchReply = JSON.parse(await server.send('/v1/search', request))
    const faults = reply.degraded?.filter((reason) => reason !== 'query_cut') ?? []
    if (faults.length > 0) throw new Error(`A degraded answer: ${faults}`)
    served.add(reply.snapshot)
    return reply
  }
  const foundFor = async (n: number) =>
    (await search({ query: queryAt(n), detail: 'summary' })).tools.map(({ name }) => name)
  return [
    (n) => search({ query: queryAt(n) }),
    (n) => search({ query: `look up record number ${n}` }),
    (n) => search({ query: [queryAt(n), queryAt(n + 1)], format: 'anthropic', explain: true }),
    (n) => search({ query: queryAt(n), filter: { names: ['*get*', `*${n}*`] } }),
    (n) => searchOverMcp(server, queryAt(n)),
    async (n) => server.send('/v1/tools/load', { names: await foundFor(n) }),
    async (n) => {
      const [tool] = await foundFor(n)
      if (tool) await server.send('/v1/feedback', { query: queryAt(n), tool })
    },
    () => server.send('/v1/tools?limit=50'),
    () => server.send('/v1/status'),
  ]
}

async function soak(folder: string): Promise<void> {
  await prepareIndex('toolsift', { catalog: fileOf(flags.set, 'tools'), folder })
  const model = await toolsift.createOnnxEmbedder({ threads: 1 })
  const server = await startToolsift('--store', folder)
  const mix = mixOf(server)
  const startedAt = performance.now()
  const minute = () => (performance.now() - startedAt) / 60_000
  let sent = 0

  async function every(ms: number, work: () => Promise<void>): Promise<void> {
    while (minute() < minutes) {
      const pause = sleep(Math.min(ms, (minutes - minute()) * 60_000))
      await work().catch((error: unknown) => {
        errors.set(messageOf(error), (errors.get(messageOf(error)) ?? 0) + 1)
      })
      await pause
    }
  }
  async function request(): Promise<void> {
    const n = sent++
    requests.push({ minute: minute(), ms: await msOf(() => mix[n % mix.length]!(n)) })
  }
  async function publish(): Promise<void> {
    const tool = tools[published.size % tools.length]!
    tool.description = `Edited. ${tool.description}`
    published.add((await toolsift.publishCatalog({ tools, store: folder, model })).snapshot)
  }
  async function sample(): Promise<void> {
    const kilobytes = execFileSync('ps', ['-o', 'rss=', '-p', String(server.pid)])
    samples.push({ minute: minute(), mb: Number(kilobytes) / 1024 })
  }

  progress(`${minutes} minutes of load`)
  await Promise.all([
    ...range(CLIENTS).map(() => every(REQUEST_EVERY_MS, request)),
    every(PUBLISH_EVERY_MS, publish),
    every(SAMPLE_EVERY_MS, sample),
  ]).finally(() => Promise.all([server.stop(), model.close()]))
}

/** The least-squares slope, in MB a minute. */
function growthOf(points: typeof samples): number {
  const middle = mean(points.map(({ minute }) => minute))
  const spread = sum(points.map(({ minute }) => (minute - middle) ** 2))
  return sum(points.map(({ minute, mb }) => (minute - middle) * mb)) / spread
}

function describePeriod(period: number) {
  const [from, to] = [(period * minutes) / PERIODS, ((period + 1) * minutes) / PERIODS]
  const isWithin = ({ minute }: { minute: number }) => minute >= from && minute < to
  const ms = requests.filter(isWithin).map((request) => request.ms)
  const mb = samples.filter(isWithin).map((sample) => sample.mb)
  return {
    Minutes: `${from.toFixed(1)} to ${to.toFixed(1)}`,
    Requests: whole(ms.length),
    ...(ms.length > 0 && { 'Median ms': figure(median(ms)), 'p95 ms': figure(quantile(ms, 0.95)) }),
    'Resident MB, median': whole(median(mb)),
    Most: whole(Math.max(...mb)),
  }
}

await inScratchFolder(soak)
const followed = [...published].filter((snapshot) => served.has(snapshot)).length
if (followed === 0) errors.set('The server followed no publish.', 1)
const growth = growthOf(samples.filter(({ minute }) => minute >= minutes / 2))
const failures = sum([...errors.values()])

printTable(`Mixed load, ${whole(tools.length)} tools`, range(PERIODS).map(describePeriod))
console.log(
  `${whole(requests.length)} requests from ${CLIENTS} clients, and ${published.size} publishes, of which ${followed} were served before the end. Errors: ${failures}. Over the second half, the server’s memory changed by ${figure(growth)} MB a minute.\n`,
)
for (const [message, count] of errors) console.log(`- ${count} times: ${message}`)
saveResults('soak', { minutes, requests: requests.length, errors: [...errors], growth, samples })
if (failures > 0) process.exitCode = 1
