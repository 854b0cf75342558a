// How much faster a first build is on every core than on one thread.
// Usage: npm run bench:indexing -- [catalog] [threads]
import { monitorEventLoopDelay, performance } from 'node:perf_hooks'
import { defaultThreads } from '../src/embedding/workers.js'
import { createMemoryStore, createOnnxEmbedder, publishCatalog } from '../src/index.js'
import { fileOf } from './support/datasets.js'
import { rounded } from './support/numbers.js'

const [catalog = fileOf('seal-tools', 'tools'), threads = defaultThreads()] = process.argv.slice(2)

async function build(threads: number) {
  const model = await createOnnxEmbedder({ threads })
  await model.warmUp()
  const delay = monitorEventLoopDelay({ resolution: 1 })
  delay.enable()
  const before = performance.eventLoopUtilization()
  const cpu = process.cpuUsage()
  const start = performance.now()
  const { tools, snapshot } = await publishCatalog({ catalog, model, store: createMemoryStore() })
  const seconds = (performance.now() - start) / 1000
  const { utilization } = performance.eventLoopUtilization(before)
  const { user, system } = process.cpuUsage(cpu)
  delay.disable()
  const row = {
    threads,
    tools,
    seconds: rounded(seconds, 2),
    'CPU seconds': rounded((user + system) / 1e6, 2),
    'main thread busy %': Math.round(100 * utilization),
    'loop delay p99 ms': rounded(delay.percentile(99) / 1e6, 1),
    'resident MB': Math.round(process.memoryUsage().rss / 2 ** 20),
  }
  await model.close()
  return { row, seconds, snapshot }
}

const one = await build(1)
const all = await build(Number(threads))
console.table([one.row, all.row])
console.log(`${(one.seconds / all.seconds).toFixed(2)} times as fast on ${threads} threads.`)
if (one.snapshot !== all.snapshot) throw new Error('The two builds gave different snapshots.')
