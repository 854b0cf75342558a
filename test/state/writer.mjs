// Writes to a store without end, and prints each write once it has been acknowledged.
import { writeSync } from 'node:fs'
import {
  createFileStore,
  createKey,
  createToolSearch,
  createUpstashStore,
  publishCatalog,
  revokeKey,
} from '../../dist/index.js'

const [job, where] = process.argv.slice(2).map((it) => JSON.parse(it))
const store = typeof where === 'string' ? createFileStore(where) : createUpstashStore(where)
const acknowledge = (write) => writeSync(1, `${JSON.stringify(write)}\n`)

const JOBS = {
  async build(edition) {
    const tools = ['water_ferns', 'feed_cat'].map((name) => ({ name, category: String(edition) }))
    await publishCatalog({ tools, store })
    acknowledge({ edition })
  },
  async keys() {
    const [kept, doomed] = [await createKey(store), await createKey(store)]
    acknowledge({ live: kept.id })
    acknowledge({ revoked: await revokeKey(store, doomed.id) })
  },
  async feedback() {
    JOBS.search ??= await createToolSearch({ store })
    acknowledge(await JOBS.search.feedback({ query: 'the plants are dry', tool: 'water_ferns' }))
  },
}
for (let edition = job.from; ; edition++) await JOBS[job.name](edition)
