import { execFileSync } from 'node:child_process'
import { expect, it } from 'vitest'
import { asCurl, asTypeScript } from '../../src/console/search/request-code.js'

const QUERIES = [
  'it\'s "quoted"',
  '$HOME `date` $(date) !! \\ \\n',
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it must stay text
  '${x} */ // </script>',
  '@file\nsecond\tline \u2028 \0 日本語 😀 \ud800',
]
const target = { url: "http://127.0.0.1/o'clock", needsKey: true }

it.each(QUERIES)('writes a curl command whose body a shell leaves whole: %j', (query) => {
  const request = { query, profile: "the desk's" }
  const script = `curl() { printf '%s\\0' "$@"; }\n${asCurl(request, target)}`
  const env = { TOOLSIFT_API_KEY: 'k' }
  const words = execFileSync('/bin/sh', ['-c', script], { encoding: 'utf8', env }).split('\0')
  expect(words).toContain(`${target.url}/v1/search`)
  expect(words).toContain('Authorization: Bearer k')
  expect(JSON.parse(words[words.indexOf('-d') + 1])).toEqual(request)
})

it.each(QUERIES)('writes TypeScript that sends the same query: %j', async (query) => {
  const body = asTypeScript({ query }, target).replace(/^import .*/, '')
  const run = new Function('createClient', `return (async () => {${body}\nreturn tools })()`)
  const client = ({ url }) => ({ search: (request) => ({ tools: { url, request } }) })
  expect(await run(client)).toEqual({ url: target.url, request: { query } })
})
