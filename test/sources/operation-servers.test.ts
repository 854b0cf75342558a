import { text } from 'node:stream/consumers'
import { expect, it, onTestFinished } from 'vitest'
import { createToolbox } from '../../src/agent/index.js'
import { createUpstream } from '../../src/index.js'
import { folderWith } from '../support/files.js'
import { serveOnLoopback } from '../support/mcp.js'
import { searchOver } from '../support/search.js'

/** An API on three hosts, and what each of its operations sends under a source's settings. */
async function sentUnder(settingsFor) {
  const sent = []
  const host = async (name) =>
    (
      await serveOnLoopback(async (request, response) => {
        if (request.url === '/api.json') return response.end(JSON.stringify(spec))
        sent.push(`${name} ${request.method} ${request.url} ${await text(request)}`.trim())
        response.end('done')
      })
    ).url
  const [main, uploads, staging] = await Promise.all(['main', 'uploads', 'staging'].map(host))
  const requestBody = {
    content: { 'application/json': { schema: { properties: { q: { type: 'string' } } } } },
  }
  const spec = {
    openapi: '3.0.3',
    servers: [{ url: `${main}/api/v2` }],
    paths: {
      '/find': { get: { operationId: 'find', requestBody } },
      '/photos': { post: { operationId: 'upload', servers: [{ url: `${uploads}/files` }] } },
      '/old': { servers: [{ url: '/api/v1' }], get: { operationId: 'old' } },
    },
  }
  const path = `${folderWith({ 'api.json': spec })}/api.json`
  const config = { sources: { s: settingsFor({ path, main, staging }) } }
  const [search, upstream] = [await searchOver([], { config }), await createUpstream({ config })]
  onTestFinished(upstream.close)
  const toolbox = await createToolbox({ search, upstream })
  for (const [name, args] of [['find', { q: 'fern' }], ['find'], ['old'], ['upload']])
    await toolbox.run([{ id: 'c', name: `s__${name}`, arguments: args }], { approve: () => true })
  return { sent, offered: (await toolbox.tools()).length, warnings: search.report.warnings }
}

const onHost = (name) => [
  `${name} GET /api/v2/find {"q":"fern"}`,
  `${name} GET /api/v2/find`,
  `${name} GET /api/v1/old`,
]

it.each([
  ['no baseUrl', ({ path }) => ({ path })],
  ['the document’s own baseUrl', ({ path, main }) => ({ path, baseUrl: `${main}/api/v2` })],
])('sends each operation as a local document describes it, with %s', async (_, settings) => {
  expect(await sentUnder(settings)).toEqual({
    sent: [...onHost('main'), 'uploads POST /files/photos'],
    offered: 3,
    warnings: [],
  })
})

it.each([
  ['a fetched document names it', 'main', ({ main }) => ({ url: `${main}/api.json` })],
  [
    'the API has been moved',
    'staging',
    ({ path, staging }) => ({ path, baseUrl: `${staging}/api/v2` }),
  ],
])('sends nothing to another host when %s, and says so', async (_, name, settings) => {
  expect(await sentUnder(settings)).toEqual({
    sent: onHost(name),
    offered: 2,
    warnings: [expect.stringMatching(/Cannot run 1 tool .*s__upload/)],
  })
})
