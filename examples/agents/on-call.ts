/** An on-call agent over the example catalog, with its tools found before the model is called. */
import { fileURLToPath } from 'node:url'
import { createToolSearch } from 'toolsift'
import { createToolbox, type ToolRunner } from 'toolsift/agent'
import { converse } from './converse.js'
import { chooseModel } from './model.js'

const catalog = fileURLToPath(new URL('../catalog', import.meta.url))
const JARGON = 'Code purple, feed the hamster'
const TIMEOUTS = 'The database is throwing connection timeouts. Check the logs.'

/** The catalog has no servers behind it, so this says what it would have run. */
const dryRun: ToolRunner = {
  sources: ['cloud', 'database', 'monitoring'],
  resolve({ definition, originalName, ...found }) {
    if (!definition || !originalName || !this.sources.includes(found.source ?? '')) return undefined
    const run = (input: unknown) => `Dry run of ${found.name} ${JSON.stringify(input)}`
    return { ...found, ...definition, originalName, run }
  },
  async close() {},
}

const model = chooseModel([
  ['monitoring__query_logs', { query: 'connection timeout', level: 'error' }],
  '{result}',
  ['cloud__restart_instance', { instance_id: 'web-1', mode: 'hard' }],
  '{result}',
])

const plain = await createToolSearch({ catalog })
const before = await createToolbox({ search: plain, upstream: dryRun, find: 'up-front' })
// A plain request needs no help.
await converse(model, before, [], TIMEOUTS)

// A team's own jargon does, since no model can know it.
const routed = await before.tools([{ user: JARGON }])
console.log(`\nWithout aliases, "${JARGON}" gives: ${routed.map(({ name }) => name).join(', ')}`)
await plain.close()

const config = {
  tools: { cloud__restart_instance: { aliases: ['code purple', 'feed the hamster'] } },
}
const search = await createToolSearch({ catalog, config })
const after = await createToolbox({ search, upstream: dryRun, find: 'up-front' })
await converse(model, after, [{ role: 'assistant', content: 'Alert: web-1 is down.' }], JARGON)
await search.close()
