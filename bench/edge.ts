// The built Worker in workerd, against Cloudflare's limits. Linux only, with redis-server on PATH:
//   npm run bench:edge

import { once } from 'node:events'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { inScratchFolder } from '../src/aws/archive.js'
import { createKey, createUpstashStore, publishCatalog } from '../src/index.js'
import { CHECK_EVERY_MS } from '../src/state/follow.js'
import { buildWorker, type RunningWorker, startWorker } from '../test/edge/workerd.js'
import { startUpstash } from '../test/support/redis.js'
import { answerableIn, catalogOf } from './support/datasets.js'
import { median } from './support/numbers.js'

const SIZES = [180, 10_000]
const STARTS = 7
const PUBLISHES = 3
const SAMPLE_EVERY_MS = 10
const EMPTY_WORKER = 'export default { fetch: () => new Response() }'

const queries = answerableIn('seal-tools').map(({ query }) => query)

/** Samples what the limit applies to: the isolate's heap and buffers, garbage included. */
async function watchIsolate({ inspectorUrl }: RunningWorker) {
  const socket = new WebSocket(inspectorUrl)
  await once(socket, 'open')
  let [latest, peak] = [0, 0]
  socket.onmessage = ({ data }) => {
    const { result } = JSON.parse(data)
    if (!result?.totalSize) return
    const outside = result.embedderHeapUsedSize + result.backingStorageSize
    latest = result.usedSize + outside
    peak = Math.max(peak, result.totalSize + outside)
  }
  const ask = (method: string) => socket.send(JSON.stringify({ id: 1, method }))
  const timer = setInterval(() => ask('Runtime.getHeapUsage'), SAMPLE_EVERY_MS)
  return {
    peakMegabytes: () => Math.round(peak / 2 ** 20),
    async heldMegabytes() {
      ask('HeapProfiler.collectGarbage')
      await sleep(1000)
      return Math.round(latest / 2 ** 20)
    },
    stop: () => clearInterval(timer),
  }
}

/** The whole process's peak, which counts the runtime and its copies of the modules too. */
function processMegabytes({ pid }: RunningWorker): number {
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
      mb: processMegabytes(worker),
    })
    await worker.stop()
  }
  return {
    'start ms': Math.round(median(rounds.map(({ ms }) => ms))),
    'CPU ms': Math.round(median(rounds.map(({ cpu }) => cpu))),
    'process MB': Math.round(median(rounds.map(({ mb }) => mb))),
  }
}

/** A store with a catalog of this size and a key, and the means to search it. */
async function deploy(size: number) {
  const prefix = `tools-${size}`
  const store = createUpstashStore({ ...upstash, prefix })
  const tools = catalogOf(size)
  const publish = () => publishCatalog({ tools, store })
  await publish()
  const { key } = await createKey(store)
  return {
    variables: { ...secrets, TOOLSIFT_PREFIX: prefix },
    async publishEdit() {
      tools[0]!.description += ' Edited.'
      return (await publish()).snapshot
    },
    async search({ url }: RunningWorker, query: string) {
      const response = await fetch(`${url}/v1/search`, {
        method: 'POST',
        headers: { authorization: `Bearer ${key}` },
        body: JSON.stringify({ query }),
      })
      const reply = await response.json()
      if (response.ok && !reply.degraded?.includes('model_unavailable')) return reply
      throw new Error(JSON.stringify(reply))
    },
  }
}
type Deployed = Awaited<ReturnType<typeof deploy>>

async function processorTime(folder: string, { variables, search }: Deployed) {
  const worker = await startWorker(folder, variables)
  try {
    const spent: number[] = []
    for (const query of queries) {
      const before = cpuMs(worker)
      await search(worker, query)
      spent.push(cpuMs(worker) - before)
    }
    return { 'first search': Math.round(spent[0]!), median: Number(median(spent).toFixed(1)) }
  } finally {
    await worker.stop()
  }
}

/** A new snapshot is the worst moment, since the old one serves while it loads. */
async function memory(folder: string, { variables, search, publishEdit }: Deployed) {
  const worker = await startWorker(folder, variables, { inspect: true })
  const isolate = await watchIsolate(worker)
  try {
    for (const query of queries) await search(worker, query)
    const serving = isolate.peakMegabytes()
    for (let round = 0; round < PUBLISHES; round++) {
      const published = await publishEdit()
      await sleep(CHECK_EVERY_MS)
      for (const query of queries) await search(worker, query)
      if ((await search(worker, queries[0]!)).snapshot !== published)
        throw new Error('The Worker did not follow the new snapshot.')
    }
    return {
      isolate: serving,
      'isolate, with new snapshots': isolate.peakMegabytes(),
      'held after a collection': await isolate.heldMegabytes(),
      process: Math.round(processMegabytes(worker)),
    }
  } finally {
    isolate.stop()
    await worker.stop()
  }
}

async function measure(scratch: string): Promise<void> {
  const folder = buildWorker(scratch)
  writeFileSync(join(folder, 'empty.js'), EMPTY_WORKER)
  const empty = await starts(() => startWorker(folder, {}, { modules: { 'empty.js': 'esModule' } }))
  console.table({
    'empty Worker': empty,
    toolsift: await starts(() => startWorker(folder, secrets)),
  })
  for (const size of SIZES) {
    const deployed = await deploy(size)
    console.table({ [`${size} tools, CPU ms`]: await processorTime(folder, deployed) })
    console.table({ [`${size} tools, peak MB`]: await memory(folder, deployed) })
  }
}

const upstash = await startUpstash()
const secrets = { UPSTASH_REDIS_REST_URL: upstash.url, UPSTASH_REDIS_REST_TOKEN: upstash.token }
await inScratchFolder(measure).finally(upstash.close)
