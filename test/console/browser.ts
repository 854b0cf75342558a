import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { serve } from '@hono/node-server'
import { type Browser, chromium } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { createApi, createKey, createMemoryStore, publishCatalog } from '../../src/index.js'

/** Counts hashed words, which is enough to rank by and costs no inference. */
export const cheapModel = {
  id: 'hashed-words',
  embed: (texts) =>
    texts.map((text) => {
      const vector = new Float32Array(128).fill(0.001)
      for (const word of text.toLowerCase().match(/[a-z\d]+/g) ?? [])
        vector[[...word].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 127, 7)]++
      return vector
    }),
}

/** A server that follows a store and asks for keys, as a deployment does. */
export async function deployed(tools, { wrap = (api) => api, ...catalog } = {}) {
  const store = createMemoryStore()
  const publish = (next) => publishCatalog({ ...catalog, tools: next, store, model: cheapModel })
  await publish(tools)
  const keys = {
    admin: (await createKey(store, { role: 'admin' })).key,
    search: (await createKey(store, { role: 'search' })).key,
  }
  const api = createApi({ store, embedder: cheapModel })
  const server = serve({ fetch: wrap(api).fetch, port: 0, hostname: '127.0.0.1' })
  await once(server, 'listening')
  onTestFinished(() => {
    server.close().closeAllConnections()
  })
  const call = async (path, init = {}) => {
    const headers = { authorization: `Bearer ${keys.admin}`, ...init.headers }
    return (await api.request(`/v1/${path}`, { ...init, headers })).json()
  }
  return { url: `http://127.0.0.1:${server.address().port}`, keys, publish, call }
}

/** Gives a function that opens a tab. A script error, CSP violation or outside request fails the test. */
export function useBrowser() {
  let browser: Browser
  beforeAll(async () => {
    const candidates = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'))
    browser = await chromium.launch({ executablePath: candidates.find(existsSync) })
  })
  afterAll(() => browser?.close())

  return async (url, { key, ...options } = {}) => {
    const page = await browser.newPage(options)
    const faults = []
    page.on('pageerror', (error) => faults.push(error.message))
    page.on('console', (message) => {
      const isStatusNote = message.text().startsWith('Failed to load resource')
      if (message.type() === 'error' && !isStatusNote) faults.push(message.text())
    })
    page.on('request', (request) => {
      if (!request.url().startsWith(new URL(url).origin)) faults.push(request.url())
    })
    onTestFinished(async () => {
      await page.close()
      expect(faults).toEqual([])
    })
    await page.goto(url)
    if (key) {
      await page.getByLabel('API key').fill(key)
      await page.keyboard.press('Enter')
    }
    return page
  }
}

export const press = (page, name) => page.getByRole('button', { name }).first().click()
export const visit = (page, name) => page.getByRole('link', { name }).click()
export const sees = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor()
export const eventually = (read) => expect.poll(read, { timeout: 30_000 })
