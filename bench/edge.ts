// The built Worker in workerd, against Cloudflare's limits. Linux only, with redis-server on PATH:
//   npm run bench:edge [datasets]
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { buildWorker } from '../functions/edge/build.js'
import { inScratchFolder } from '../src/aws/archive.js'
import { DEFAULT_MODEL, modelId } from '../src/embedding/manifest.js'
import { createKey, createUpstashStore, publishCatalog, type ToolInput } from '../src/index.js'
import { CHECK_EVERY_MS } from '../src/state/follow-record.js'
import { type RunningWorker, startWorker } from '../test/edge/workerd.js'
import { startUpstash } from '../test/support/redis.js'

const [datasets = '../shared/datasets'] = process.argv.slice(2)
const SIZES = [180, 10_000]
const STARTS = 7
const PUBLISHES = 3
const EMPTY_WORKER = 'export default { fetch: () => new Response() }'

const readLines = (set: string, file: string) =>
  readFileSync(join(datasets, set, file), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!
const queries: string[] = readLines('seal-tools', 'queries.jsonl').map(({ query }) => query)

/** Size and speed do not depend on what the vectors mean. */
const randomModel = {
  id: modelId(DEFAULT_MODEL),
  embed: (texts: string[]) =>
    texts.map(() => Float32Array.from({ length: 384 }, () => Math.random() - 0.5)),
}

/** Real tools, then renamed copies up to the size. */
function catalogOf(size: number): ToolInput[] {
  const sets = readdirSync(datasets).filter((name) => !name.includes('.'))
  const real = sets.flatMap((set) => readLines(set, 'tools.jsonl'))
  return Array.from({ length: size }, (_, i) => {
    const tool = real[i % real.length]
    return { ...tool, name: `${tool.name}_${i}` }
  })
}

/** The whole process's peak, so it counts garbage and the runtime's own buffers too. */
function peakMegabytes({ pid }: RunningWorker): number {
  return Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)![1]) / 1024
}

/** Time on a processor, which other programs on the machine hardly change. */
function cpuMs({ pid }: RunningWorker): number {
  const tasks = readdirSync(`/proc/${pid}/task`)
  const spent = tasks.map((task) => readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8'))
  return spent.reduce((sum, line) => sum + Number.parseInt(line, 10), 0) / 1e6
}

/** From the start of the process to its first reply. */
async function starts(start: () => Promise<RunningWorker>) {
  const rounds = []
  for (let round = 0; round < STARTS; round++) {
    const startedAt = performance.now()
    const worker = await start()
    await (await fetch(`${worker.url}/healthz`)).text()
    rounds.push({
      ms: performance.now() - startedAt,
      cpu: cpuMs(worker),
      mb: peakMegabytes(worker),
    })
    await worker.stop()
  }
  return {
    'start ms': Math.round(median(rounds.map(({ ms }) => ms))),
    'CPU ms': Math.round(median(rounds.map(({ cpu }) => cpu))),
    'peak MB': Math.round(median(rounds.map(({ mb }) => mb))),
  }
}

async function underLoad(folder: string, size: number, runtimeMegabytes: number) {
  const prefix = `tools-${size}`
  const store = createUpstashStore({ ...upstash, prefix })
  const tools = catalogOf(size)
  const publish = async (skipped: number) =>
    (await publishCatalog({ tools: tools.slice(skipped), store, model: randomModel })).snapshot
  let published = await publish(0)
  const { key } = await createKey(store)
  const worker = await startWorker(folder, { ...secrets, TOOLSIFT_PREFIX: prefix })
  const megabytes = () => Math.round(peakMegabytes(worker) - runtimeMegabytes)

  /** Gives the processor time that the search took. */
  async function search(query: string): Promise<number> {
    const before = cpuMs(worker)
    const response = await fetch(`${worker.url}/v1/search`, {
      method: 'POST',
      headers: { authorization: `Bearer ${key}` },
      body: JSON.stringify({ query }),
    })
    const reply = await response.json()
    if (!response.ok || reply.degraded?.includes('model_unavailable'))
      throw new Error(JSON.stringify(reply))
    served = reply.snapshot
    return cpuMs(worker) - before
  }
  let served: string | undefined

  try {
    const first = await search(queries[0]!)
    const warm: number[] = []
    for (const query of queries) warm.push(await search(query))
    const serving = megabytes()
    for (let round = 1; round <= PUBLISHES; round++) {
      published = await publish(round)
      await sleep(CHECK_EVERY_MS)
      for (const query of queries) await search(query)
      if (served !== published) throw new Error('The Worker did not follow the new snapshot.')
    }
    return {
      'first search, CPU ms': Math.round(first),
      'later searches, CPU ms': Number(median(warm).toFixed(1)),
      'peak MB over the empty Worker': serving,
      [`after ${PUBLISHES} new snapshots`]: megabytes(),
    }
  } finally {
    await worker.stop()
  }
}

async function measure(folder: string): Promise<void> {
  await buildWorker({ outdir: folder })
  writeFileSync(join(folder, 'empty.js'), EMPTY_WORKER)
  const empty = await starts(() => startWorker(folder, {}, { 'empty.js': 'esModule' }))
  console.table({
    'empty Worker': empty,
    toolsift: await starts(() => startWorker(folder, secrets)),
  })
  for (const size of SIZES)
    console.table({ [`${size} tools`]: await underLoad(folder, size, empty['peak MB']) })
}

const upstash = await startUpstash()
const secrets = { UPSTASH_REDIS_REST_URL: upstash.url, UPSTASH_REDIS_REST_TOKEN: upstash.token }
await inScratchFolder(measure).finally(upstash.close)
