// The synthesised search function under Lambda's runtime client, against a bare script that loads
// the same model. Linux only, with the programs that .ci/install provides:
//   tools=$(.ci/install); PATH="$tools/bin:$tools/node/bin:$PATH" npm run bench:cold-start
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { App, Stack } from 'aws-cdk-lib'
import { ToolSearchApi } from '../infra/index.js'
import { inScratchFolder } from '../src/aws/archive.js'
import { SETTINGS_VARIABLE } from '../src/aws/settings.js'
import { userCacheFolder } from '../src/embedding/model.js'
import { createFileStore, createUpstashStore, publishCatalog } from '../src/index.js'
import { createKey } from '../src/state/keys.js'
import { openDeployment } from '../test/deploy/deployment.js'
import { megabytesIn } from '../test/deploy/folder.js'
import {
  gatewayEvent,
  type Lambda,
  type LambdaOptions,
  startLambda,
} from '../test/deploy/lambda.js'
import { startMoto } from '../test/deploy/moto.js'
import { startUpstash } from '../test/support/redis.js'
import { bareModelMs } from './support/bare-model.js'
import { answerableIn, catalogOf } from './support/datasets.js'
import { mean, median, rounded } from './support/numbers.js'
import { modelFolder } from './support/paths.js'

const SIZES = [4076, 10_000]
const ROUNDS = 11
const WARM_SEARCHES = 300
const QUERY = 'refund the last invoice'

if (!process.version.startsWith('v24.')) throw new Error('Run this on Node 24, as the function is.')

/** Publishes under a prefix of its own, with vectors that are kept between runs. */
async function publish(size: number): Promise<string> {
  const tools = catalogOf(size)
  const cache = createFileStore(join(userCacheFolder(), 'cold-start'))
  const store = createUpstashStore({ ...upstash, prefix: `tools-${size}` })
  await publishCatalog({ tools, store: cache })
  for (const key of await cache.list('vectors/')) await store.put(key, (await cache.get(key))!)
  await publishCatalog({ tools, store })
  return (await createKey(store)).key
}

function withSettings(fn: LambdaOptions, changes: object): LambdaOptions {
  const settings = { ...JSON.parse(fn.env[SETTINGS_VARIABLE]!), ...changes }
  return { ...fn, env: { ...fn.env, [SETTINGS_VARIABLE]: JSON.stringify(settings) } }
}

async function search(instance: Lambda, key: string, query: string): Promise<void> {
  const event = gatewayEvent('POST', '/v1/search', { key, body: { query } })
  const { statusCode, body } = await instance.invoke(event)
  if (statusCode !== 200 || body.includes('_unavailable"')) throw new Error(body)
}

async function bareStart({ layer, env }: LambdaOptions): Promise<number> {
  const runtime = join(layer, 'nodejs/node_modules/onnxruntime-node')
  return bareModelMs({ model: await modelFolder(), runtime, query: QUERY, env })
}

async function coldStarts(fn: LambdaOptions, key: string) {
  const rounds: { bare: number; cold: number }[] = []
  for (let round = 0; round < ROUNDS; round++) {
    const bare = await bareStart(fn)
    const instance = await startLambda(fn)
    await search(instance, key, QUERY)
    rounds.push({ bare, cold: performance.now() - instance.startedAt })
    await instance.stop()
  }
  return {
    'bare ms': rounded(median(rounds.map(({ bare }) => bare))),
    'function ms': rounded(median(rounds.map(({ cold }) => cold))),
    ratio: rounded(median(rounds.map(({ bare, cold }) => cold / bare)), 2),
  }
}

/** Queries that the instance has not seen, each timed from the event to the answer. */
async function warmSearches(fn: LambdaOptions, key: string) {
  const queries = answerableIn('metatool').slice(0, WARM_SEARCHES)
  const instance = await startLambda(fn)
  await search(instance, key, QUERY)
  upstash.commands.length = 0
  const times: number[] = []
  for (const { query } of queries) {
    const startedAt = performance.now()
    await search(instance, key, query)
    times.push(performance.now() - startedAt)
  }
  const status = readFileSync(`/proc/${instance.pid}/status`, 'utf8')
  await instance.stop()
  return {
    'median ms': rounded(median(times), 1),
    'mean ms': rounded(mean(times), 1),
    'commands a search': rounded(upstash.commands.length / times.length, 3),
    'peak resident MB': rounded(Number(status.match(/VmHWM:\s*(\d+)/)![1]) / 1024),
  }
}

async function measure(outdir: string): Promise<void> {
  const app = new App({ outdir })
  const props = { upstashParameter: '/upstash', catalog: 'examples/catalog' }
  new ToolSearchApi(new Stack(app, 'Bench'), 'Api', props)
  app.synth()
  const deployed = (await openDeployment(outdir, 'Bench', moto)).functionOf('Search')
  await moto.putParameter('/upstash', JSON.stringify({ url: upstash.url, token: upstash.token }))
  console.log(`Function and layer: ${megabytesIn(deployed.code, deployed.layer).toFixed(1)} MB`)

  for (const size of SIZES) {
    const key = await publish(size)
    const fn = withSettings(deployed, { keyPrefix: `tools-${size}` })
    const cached = withSettings(fn, { storeCache: true })
    console.table({ [`cold start, ${size} tools`]: await coldStarts(fn, key) })
    console.table({
      'store cache off': await warmSearches(fn, key),
      'store cache on, all misses': await warmSearches(cached, key),
      'store cache on, all hits': await warmSearches(cached, key),
    })
  }
}

const [moto, upstash] = await Promise.all([startMoto(), startUpstash()])
await inScratchFolder(measure).finally(() => Promise.all([moto.close(), upstash.close()]))
