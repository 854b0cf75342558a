import { describe, expect, it } from 'vitest'
import { createApi, createKey, createMemoryStore, publishCatalog } from '../../src/index.js'
import { model, namesOf, OFFICE_TOOLS, tool } from '../support/search.js'
import { inProcess, REVISIONS, textOf } from './client.js'

const store = createMemoryStore()
const tools = [
  ...OFFICE_TOOLS,
  tool('raise_salary', 'Raise the salary of an employee.', { source: 'payroll', scopes: ['hr'] }),
  tool('ask_user', 'Ask the user a question.', { system: true }),
]
await publishCatalog({ store, model, tools })
const { key } = await createKey(store, { name: 'plain' })
const { key: hrKey } = await createKey(store, { name: 'hr', scopes: ['hr'] })
const api = createApi({ store, embedder: model })

describe.each(Object.keys(REVISIONS))('POST /mcp for a %s client', (revision) => {
  it('searches and loads, with a list of tools that stays fixed', async () => {
    const { client, search, load } = await inProcess(api, { key, revision })
    const before = await client.listTools()
    expect(namesOf(before)).toEqual(['search_tools', 'load_tools'])

    const found = await search(['give the money back', 'will it rain'], { limit: 2 })
    expect(namesOf(found).sort()).toEqual(['billing__refund_payment', 'weather__get_forecast'])
    expect(found.tools[0].inputSchema.type).toBe('object')
    expect(found.included).toMatchObject([{ name: 'ask_user' }])
    expect(await load('mail__send_email', 'nope')).toMatchObject({
      tools: [{ name: 'mail__send_email', originalName: 'send_email' }],
      missing: ['nope'],
    })
    expect((await client.listTools()).tools).toEqual(before.tools)
  })

  it('shows each key its own tools and sources', async () => {
    const plain = await inProcess(api, { key, revision })
    const hr = await inProcess(api, { key: hrKey, revision })
    expect(plain.client.getInstructions()).toContain('billing, calendar, mail, weather')
    expect(hr.client.getInstructions()).toContain('payroll')
    expect((await plain.load('payroll__raise_salary')).tools).toEqual([])
    expect(namesOf(await hr.search('raise a salary'))[0]).toBe('payroll__raise_salary')
  })

  it('takes a list written as JSON text, and null for an argument left out', async () => {
    const { search } = await inProcess(api, { key, revision })
    const queries = ['refund', 'forecast', 'inbox', 'meeting', 'invoices', 'send mail']
    expect(await search(JSON.stringify(queries), { limit: null })).toEqual(await search(queries))
  })

  it('tells the model what is wrong with its arguments', async () => {
    const { use } = await inProcess(api, { key, revision })
    const result = await use('search_tools', { query: ' ' })
    expect(result.isError).toBe(true)
    expect(textOf(result)).toMatch(/^- query: /m)
    await expect(use('call_tool', {})).rejects.toThrow('search_tools, load_tools')
  })
})

describe('POST /mcp', () => {
  const post = (app, body, headers) =>
    app.request('http://localhost/mcp', {
      method: 'POST',
      body,
      headers: {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...headers,
      },
    })

  it('needs a key, and refuses bodies that are broken or too large', async () => {
    const authorization = `Bearer ${key}`
    expect((await post(api, '{}')).status).toBe(401)
    expect((await post(api, '{', { authorization })).status).toBe(400)
    expect((await post(api, ' '.repeat(2 ** 20 + 1), { authorization })).status).toBe(413)
  })

  it('reports an outage as one, and keeps its cause for the log', async () => {
    const errors = []
    const providers = [() => Promise.reject(new Error('the password is swordfish'))]
    const onError = (error) => errors.push(error.message)
    const broken = createApi({ store, embedder: model, providers, onError })
    const result = await (await inProcess(broken, { key })).use('search_tools', { query: 'mail' })
    expect(result.isError).toBe(true)
    expect(textOf(result)).toMatch(/^Tool search is unavailable/)
    expect(errors).toEqual(['the password is swordfish'])
  })

  it('does not say that nothing fits when its model is down', async () => {
    const embedder = { id: model.id, embed: () => Promise.reject(new Error('no model')) }
    const { use } = await inProcess(createApi({ store, embedder, onError() {} }), { key })
    const result = await use('search_tools', { query: 'umbrella tomorrow' })
    expect(textOf(result)).toMatch(/^Tool search is unavailable/)
  })

  it('holds no stream open', async () => {
    const authorization = `Bearer ${key}`
    const headers = { authorization, accept: 'text/event-stream' }
    expect((await api.request('http://localhost/mcp', { headers })).status).toBe(405)
    const { client } = await inProcess(api, { key, revision: 2026 })
    await expect(client.listen({ toolsListChanged: true })).rejects.toThrow('limit')
  })
})
