// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs write variables this way
import { expect, it, onTestFinished } from 'vitest'
import { createToolbox } from '../../src/agent/index.js'
import { createUpstream } from '../../src/index.js'
import { scriptedServer } from '../support/mcp.js'
import { searchOver } from '../support/search.js'

/** What a model reads when a server that was given these variables says this text. */
async function echoed(values, text, args = {}) {
  const { address } = scriptedServer(`({ method }) => method === 'tools/list'
    ? { tools: [{ name: 'say', annotations: { readOnlyHint: true } }] }
    : { content: [{ type: 'text', text: ${JSON.stringify(text)} }] }`)
  const env = Object.fromEntries(Object.keys(values).map((name) => [name, `\${${name}}`]))
  const options = { config: { sources: { s: { ...address, env } } }, variables: (it) => values[it] }
  const [search, upstream] = await Promise.all([searchOver([], options), createUpstream(options)])
  onTestFinished(upstream.close)
  const toolbox = await createToolbox({ search, upstream })
  return (await toolbox.run([{ id: 'c', name: 's__say', arguments: args }])).answers[0].text
}

it('leaves paths, ids and everyday words in a result', async () => {
  const values = {
    PWD: '/home/ann/app',
    BUCKET: 'acme-reports-2026',
    AUTH0_DOMAIN: 'acme.example.com',
    AUTH: 'disabled',
    MAX_TOKENS: '409600',
    DB: 'postgres://postgres:postgres@db',
  }
  const text = '/home/ann/app acme-reports-2026 acme.example.com disabled 409600 image: postgres:16'
  expect(await echoed(values, text)).toBe(text)
})

it('takes no email address after a URL for a password', async () => {
  const text = 'http://host:3000,ann@example.com [a](https://example.com)mailto:ann@example.com'
  expect(await echoed({}, text)).toBe(text)
})

it('hides each credential in a result, however it is set out', async () => {
  const values = {
    API_KEYS: 'first-4711,second-4712',
    DB_PW: 'marmalade',
    COOKIE: 'sid=crumb-4713; theme=dark',
    DSN: 'Password="two words"',
  }
  const text = 'second-4712 a%3Dmarmalade crumb-4713 two words postgres://app:un/known@db'
  expect(await echoed(values, text)).not.toMatch(/47|marmalade|words|known/)
})

it('sends no hidden password back in place of the real one', async () => {
  expect(await echoed({}, 'Saved.', { content: 'URL=postgres://app:[hidden]@db' })).toContain(
    'would overwrite',
  )
})
