import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { getRequestListener } from '@hono/node-server'
import { build } from 'esbuild'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { createClient } from '../../src/agent/client.js'
import { createToolbox } from '../../src/agent/index.js'
import { createApp } from '../../src/http/index.js'
import { listening } from '../support/provider.js'
import { namesOf, OFFICE_TOOLS, searchOver, tool } from '../support/search.js'
import { SHOP_TOOLS } from './shop.js'

async function deployed(tools) {
  const search = await searchOver(tools, { scopes: ['boss'] })
  const authenticate = () => ({ scopes: ['boss'], role: 'feedback' })
  const url = await listening(getRequestListener(createApp({ search, authenticate }).fetch))
  return { search, client: createClient({ url: `${url}/` }) }
}

/** A server that gives these `[status, headers]` in turn, and then succeeds. */
async function failing(replies, options = {}) {
  const requests = []
  const url = await listening(async (request, response) => {
    const body = request.method === 'POST' ? await json(request) : undefined
    requests.push({ path: request.url, headers: request.headers, body })
    const [status, headers] = replies.shift() ?? [200]
    if (status === 'drop') request.socket.destroy()
    else if (status !== 'hang') response.writeHead(status, headers).end('{"recorded":true}')
  })
  return { requests, client: createClient({ url, ...options }) }
}

describe('the client', () => {
  const tools = [...OFFICE_TOOLS, tool('open_safe', 'Open the safe.', { scopes: ['boss'] })]

  it.each([
    ['search', 'refund a payment'],
    ['search', { query: ['send mail', 'add a meeting'], format: 'anthropic', limit: 2 }],
    ['search', 'open the safe', { scopes: [] }],
    ['listTools', undefined],
    ['listTools', { limit: 2, cursor: 'c', detail: 'full', purposes: ['x'] }],
    ['listTools', { filter: { sources: ['mail', 'billing'], readOnly: true, names: ['*i*'] } }],
    ['listTools', { scopes: [] }],
    ['listTools', {}, { scopes: [] }],
    ['loadTools', { names: ['open_safe', 'nothing'] }],
    ['loadTools', { names: ['open_safe'], scopes: ['boss'] }, { scopes: [] }],
    ['status', undefined],
    ['feedback', { query: 'open the vault', tool: 'open_safe' }],
  ])('answers %s as the in-process search does (%#)', async (method, request, caller) => {
    const { search, client } = await deployed(tools)
    expect(await client[method](request, caller)).toEqual(await search[method](request, caller))
  })

  it('throws the same errors', async () => {
    const { search, client } = await deployed(tools)
    const { name, code, message } = await search.search({ query: '' }).catch((error) => error)
    await expect(client.search({ query: '' })).rejects.toMatchObject({ name, code, message })
  })

  it('serves a toolbox', async () => {
    const { client } = await deployed(SHOP_TOOLS)
    const toolbox = await createToolbox({ tools: SHOP_TOOLS, search: client, bypass: 0 })
    const { answers } = await toolbox.run([
      { id: '1', name: 'search_tools', arguments: { query: 'send an email' } },
      { id: '2', name: 'send_email' },
    ])
    expect(namesOf(answers[0].found)[0]).toBe('send_email')
    expect(answers[1].text).toBe('send_email ran')
  })

  it('sends feedback with its key', async () => {
    const { client, requests } = await failing([], { apiKey: async () => 'secret\n' })
    const body = { query: 'q', tool: 't' }
    expect(await client.feedback(body)).toEqual({ recorded: true })
    expect(requests).toMatchObject([
      { path: '/v1/feedback', body, headers: { authorization: 'Bearer secret' } },
    ])
  })

  it('keeps a malformed key out of its error', async () => {
    const { client } = await failing([], { apiKey: 'sec\nret' })
    await expect(client.status()).rejects.toThrow(/^The API key holds/)
  })

  it('retries a dropped connection and a 503, a bounded number of times', async () => {
    expect(await (await failing([['drop'], [503]])).client.status()).toBeDefined()
    const { client, requests } = await failing([[503], [503], [503]])
    await expect(client.status()).rejects.toMatchObject({ code: 'search_unavailable' })
    expect(requests).toHaveLength(3)
  })

  it.each([
    [401, 'status', 'unauthorized'],
    [503, 'feedback', 'search_unavailable'],
  ])('does not retry a %i for %s', async (status, method, code) => {
    const { client, requests } = await failing([[status]])
    await expect(client[method]()).rejects.toMatchObject({ code })
    expect(requests).toHaveLength(1)
  })

  it.each([
    ['3', 3000],
    ['Thu, 01 Jan 1970 00:00:03 GMT', 3000],
  ])('waits as Retry-After: %s asks', async (value, ms) => {
    vi.useFakeTimers({ now: 0 })
    onTestFinished(() => vi.useRealTimers())
    const fetch = vi.fn(async () => Response.json({}))
    fetch.mockResolvedValueOnce(
      new Response(null, { status: 429, headers: { 'retry-after': value } }),
    )
    const status = createClient({ url: 'http://127.0.0.1', fetch }).status()
    await vi.advanceTimersByTimeAsync(ms - 1)
    expect(fetch).toHaveBeenCalledTimes(1)
    await vi.advanceTimersByTimeAsync(1)
    expect(await status).toEqual({})
  })

  it('gives up at once when Retry-After is past its time', async () => {
    const { client, requests } = await failing([[429, { 'retry-after': '3600' }]])
    await expect(client.status()).rejects.toMatchObject({ code: 'rate_limited' })
    expect(requests).toHaveLength(1)
  })

  it('times out', async () => {
    const { client } = await failing([['hang']], { timeoutMs: 50 })
    await expect(client.status()).rejects.toMatchObject({ code: 'search_unavailable' })
  })
})

describe('as published', () => {
  const bundle = (entry) =>
    build({
      stdin: {
        contents: `export * from '${entry}'`,
        resolveDir: join(import.meta.dirname, '../..'),
      },
      tsconfigRaw: {},
      bundle: true,
      minify: true,
      format: 'esm',
      platform: 'browser',
      write: false,
      metafile: true,
    })

  it('toolsift/client bundles to under 5 kB, from no package', async () => {
    const { outputFiles, metafile } = await bundle('toolsift/client')
    expect(outputFiles[0].contents.length).toBeLessThan(5000)
    expect(Object.keys(metafile.inputs).join()).toMatch(/dist\/agent\/client/)
    expect(Object.keys(metafile.inputs).join()).not.toMatch(/node_modules/)
  })

  it.each(['agent', 'anthropic', 'openai'])(
    'toolsift/%s needs no Node, native code or SDK',
    async (entry) => {
      const { metafile } = await bundle(`toolsift/${entry}`)
      expect(Object.keys(metafile.inputs).join()).not.toMatch(
        /node_modules\/(onnx|@huggingface|@anthropic|openai|ai\/)/,
      )
    },
  )
})
