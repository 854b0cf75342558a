import { join } from 'node:path'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { serveEngine } from '../../src/http/app.js'
import { createApi, createKey, createMemoryStore, publishCatalog } from '../../src/index.js'
import { createGateway } from '../../src/mcp/gateway.js'
import { openEngine } from '../../src/tool-search.js'
import { folderWith } from '../support/files.js'
import { serveOnLoopback } from '../support/mcp.js'
import { model } from '../support/search.js'
import { inProcess, REVISIONS } from './client.js'

const SCOPES = ['red', 'blue']
const SOURCES = ['alder', 'birch', 'cedar']
const WORDS = ['walrus', 'lantern', 'violin', 'glacier', 'saffron', 'compass']
const scopes = fc.subarray(SCOPES)

const worlds = fc.record({
  tools: fc.tuple(
    ...WORDS.map((word) =>
      fc.record({
        word: fc.constant(word),
        source: fc.constantFrom(...SOURCES),
        method: fc.constantFrom('get', 'post', 'delete'),
        scopes,
        system: fc.constantFrom(false, false, false, true),
        requires: fc.constantFrom(...WORDS),
      }),
    ),
  ),
  lockedSources: fc.subarray(SOURCES, { maxLength: 1 }),
  excluded: fc.subarray(WORDS, { maxLength: 3 }),
  pinned: fc.subarray(WORDS, { maxLength: 2 }),
  held: scopes,
  profile: fc.constantFrom(undefined, 'narrow'),
  revision: fc.constantFrom(...Object.keys(REVISIONS)),
})

const nameOf = ({ source, word }) => `${source}__feed_${word}`

/** Written apart from the product's rules, to check them. */
function isVisible(tool, { lockedSources, excluded, held, profile }) {
  const needed = [...tool.scopes, ...(lockedSources.includes(tool.source) ? ['red'] : [])]
  if (!needed.every((scope) => held.includes(scope))) return false
  return tool.system || !profile || !excluded.includes(tool.word)
}

function configOf({ tools, lockedSources, excluded, pinned }, baseUrl) {
  const sources = [...new Set(tools.map(({ source }) => source))]
  const operation = ({ word, method }) => [
    `/${word}`,
    { [method]: { operationId: `feed_${word}`, summary: `Look after the ${word}.` } },
  ]
  const specOf = (source) => ({
    openapi: '3.0.3',
    paths: Object.fromEntries(tools.filter((it) => it.source === source).map(operation)),
  })
  const overlayOf = ({ scopes, system, requires }) => ({
    scopes,
    system,
    requires: nameOf(tools[WORDS.indexOf(requires)]),
  })
  const settingsOf = (source) => ({
    path: `${source}.json`,
    baseUrl,
    scopes: lockedSources.includes(source) ? ['red'] : [],
  })
  const patterns = (words) => words.map((word) => `*${word}`)
  const folder = folderWith({
    ...Object.fromEntries(sources.map((source) => [`${source}.json`, specOf(source)])),
    'toolsift.yaml': {
      sources: Object.fromEntries(sources.map((source) => [source, settingsOf(source)])),
      tools: Object.fromEntries(tools.map((tool) => [nameOf(tool), overlayOf(tool)])),
      profiles: { narrow: { exclude: patterns(excluded), pinned: patterns(pinned) } },
    },
  })
  return join(folder, 'toolsift.yaml')
}

async function checkNothingShows(world, { client, use }, proxies) {
  const visible = world.tools.filter((tool) => isVisible(tool, world))
  const hidden = world.tools.filter((tool) => !visible.includes(tool))
  const ask = (name) =>
    Promise.all([
      use('load_tools', { names: [name] }),
      ...proxies.flatMap((proxy) => [use(proxy, { name }), use(proxy, { name, arguments: 7 })]),
    ])

  const replies = [client.getInstructions(), await client.listTools()]
  for (const tool of world.tools) {
    for (const query of [`look after the ${tool.word}`, nameOf(tool), [tool.word, 'qzx']]) {
      replies.push(await use('search_tools', { query, limit: 100 }))
    }
  }
  for (const tool of visible) replies.push(await ask(nameOf(tool)))
  // A name that the caller typed comes back in a note, as it does for a tool that never existed.
  const said = JSON.stringify(replies).replace(/No tool is named \w+\./g, '')
  for (const tool of visible) expect(said).toContain(nameOf(tool))
  for (const { word } of hidden) expect(said).not.toContain(word)
  for (const source of SOURCES.filter((it) => !visible.some((tool) => tool.source === it))) {
    expect(said).not.toContain(source)
  }

  const missing = JSON.stringify(await ask('nowhere__nothing'))
  for (const name of hidden.flatMap((tool) => [nameOf(tool), `feed_${tool.word}`])) {
    expect(JSON.stringify(await ask(name))).toBe(missing.replaceAll('nowhere__nothing', name))
  }
  return hidden
}

it('shows nothing of a hidden tool at POST /mcp', async () => {
  const check = async (world) => {
    const store = createMemoryStore()
    await publishCatalog({ store, model, config: configOf(world, 'http://127.0.0.1') })
    const { held, profile, revision } = world
    const { key } = await createKey(store, { name: 'k', scopes: held, profile })
    const api = createApi({ store, embedder: model })
    await checkNothingShows(world, await inProcess(api, { key, revision }), [])
  }
  await fc.assert(fc.asyncProperty(worlds, check), { numRuns: 20 })
})

it('neither shows nor runs a hidden tool in the gateway', async () => {
  const requested = []
  const { url } = await serveOnLoopback((request, response) => {
    requested.push(request.url)
    response.end('done')
  })
  const store = createMemoryStore()
  const check = async (world) => {
    requested.length = 0
    const engine = await openEngine({ store, model, gateway: true, config: configOf(world, url) })
    const gateway = createGateway(engine, {
      inputs: engine.catalog.inputs,
      questions: store,
      keyFlags: [],
      timeoutMs: 60_000,
      onError: console.error,
    })
    const keyless = { scopes: world.held, profile: world.profile }
    const app = serveEngine(
      () => engine,
      { keyless },
      () => gateway,
    )
    const client = await inProcess(app, world)
    const hidden = await checkNothingShows(world, client, ['call_tool', 'call_read_tool'])
    const ran = world.tools.filter((tool) => !hidden.includes(tool) && tool.method !== 'delete')
    expect(new Set(requested)).toEqual(new Set(ran.map(({ word }) => `/${word}`)))
    await engine.close()
  }
  await fc.assert(fc.asyncProperty(worlds, check), { numRuns: 20 })
})
