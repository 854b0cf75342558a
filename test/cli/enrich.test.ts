import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { load } from 'js-yaml'
import { describe, expect, it } from 'vitest'
import { packCatalog, unpackCatalog } from '../../src/aws/archive.js'
import { gateway } from '../mcp/client.js'
import { eventually, start, toolsift } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import { scriptedServer, serveOnLoopback } from '../support/mcp.js'
import { namesOf, OFFICE_TOOLS, searchOver, tool } from '../support/search.js'

const FILE = 'toolsift.examples.yaml'
const ARGS = ['enrich', '--catalog', 'tools.json', '--llm', 'small']
const project = (files) => folderWith({ 'tools.json': OFFICE_TOOLS, 'toolsift.yaml': {}, ...files })
const written = (cwd) => load(readFileSync(join(cwd, FILE), 'utf8'))
const searchIn = (cwd) =>
  searchOver(undefined, { catalog: join(cwd, 'tools.json'), config: join(cwd, 'toolsift.yaml') })

/** Speaks both providers' APIs. `answer` gives the model's text, or answers by itself and gives nothing. */
async function llm(answer = ({ tool }) => JSON.stringify([`please ${tool.name}`])) {
  const requests = []
  const { url } = await serveOnLoopback(async (request, response) => {
    const body = await json(request)
    const question = JSON.parse(body.messages.at(-1).content)
    requests.push({ ...question, body, path: request.url, headers: request.headers })
    const text = answer(question, response, requests.length)
    if (typeof text !== 'string') return
    const isClaude = request.url === '/v1/messages'
    response.end(
      JSON.stringify(
        isClaude
          ? { content: [{ type: 'text', text }] }
          : { choices: [{ message: { content: text } }] },
      ),
    )
  })
  const enrich = (cwd, flags = ['--yes'], env = {}) =>
    toolsift([...ARGS, '--url', url, ...flags], { cwd, env: { ...process.env, ...env } })
  return { url, requests, enrich, asked: () => requests.splice(0).map(({ tool }) => tool.name) }
}

describe('toolsift enrich', () => {
  it('writes examples that a search then uses, with each tool’s twins in view', async () => {
    const { enrich, requests } = await llm(
      ({ tool }) =>
        `Sure!\n\`\`\`json\n["${tool.name.includes('forecast') ? 'zorble the quux' : 'something'}"]\n\`\`\``,
    )
    const cwd = project()
    expect(await enrich(cwd, ['--yes'], { OPENAI_API_KEY: 'not-for-this-host' })).toMatchObject({
      code: 0,
    })

    expect(
      requests.find(({ tool }) => tool.name === 'calendar__create_event').similar[0].name,
    ).toBe('calendar__delete_event')
    expect(requests[0]).toMatchObject({ path: '/chat/completions', body: { model: 'small' } })
    expect(requests[0].headers.authorization).toBeUndefined()
    expect(readFileSync(join(cwd, FILE), 'utf8')).toContain('  examples:\n    - zorble the quux\n')
    expect(namesOf(await (await searchIn(cwd)).search('zorble quux'))[0]).toBe(
      'weather__get_forecast',
    )
  })

  it('says what it would send and where, and sends nothing unasked', async () => {
    const { enrich, requests, url } = await llm()
    const cwd = project()
    const [unasked, dry] = [await enrich(cwd, []), await enrich(cwd, ['--dry-run'])]
    expect(unasked).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`7 requests to small at ${url}`),
    })
    expect(dry).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/about [\d,]+ tokens/),
      stdout: expect.stringContaining('"similar"'),
    })
    expect([requests, existsSync(join(cwd, FILE))]).toEqual([[], false])
  })

  it('speaks to Anthropic, and sends only the chosen sources', async () => {
    const { enrich, requests } = await llm()
    await enrich(project(), ['--yes', '--provider', 'anthropic', '--source', 'mail'], {
      TOOLSIFT_LLM_KEY: 'the-key',
    })
    expect(requests).toHaveLength(2)
    expect(requests[0]).toMatchObject({
      path: '/v1/messages',
      headers: { 'x-api-key': 'the-key' },
      body: { system: expect.any(String) },
    })
    expect(JSON.stringify(requests)).not.toMatch(/billing|calendar/)
  })

  it('redoes only changed tools, and keeps what a person wrote', async () => {
    const { enrich, asked } = await llm()
    const cwd = project({ [FILE]: '# Ours\nmail__send_email: [drop them a line] # from support\n' })
    await enrich(cwd)
    expect(asked()).toHaveLength(6)
    await enrich(cwd)
    expect(asked()).toEqual([])

    writeFiles(cwd, {
      'tools.json': OFFICE_TOOLS.map((it) =>
        /email$|forecast/.test(it.name) ? { ...it, description: 'New.' } : it,
      ),
    })
    await enrich(cwd)
    expect(asked()).toEqual(['weather__get_forecast'])
    expect(readFileSync(join(cwd, FILE), 'utf8')).toMatch(
      /^# Ours\nmail__send_email: \[ ?drop them a line ?\] # from support/,
    )
  })

  it('keeps comments, anchors, numbers and line endings around an entry that it redoes', async () => {
    const { enrich } = await llm(() => 'Here are [2] examples: ["true", "می\u200cخواهم"]')
    const lines = (...some) => some.join('\r\n')
    const cwd = project({
      [FILE]: lines(
        'mail__send_email:',
        '  from: stale # by enrich',
        '  examples: &same',
        '    - old',
        'weather__get_forecast: *same',
        'billing__refund_payment:',
        '  from:',
        '  examples:',
        '    - 007',
        '',
      ),
    })
    expect((await enrich(cwd)).code).toBe(0)
    const text = readFileSync(join(cwd, FILE), 'utf8')
    expect(text).toContain(lines('# by enrich', '  examples: &same'))
    expect(text).toContain(lines('  from:', '  examples:', '    - 007'))
    expect(written(cwd).weather__get_forecast).toEqual(['true', 'می\u200cخواهم'])
  })

  it('writes no key that a server echoes', async () => {
    const { enrich } = await llm((_, { req }) =>
      JSON.stringify([`use ${req.headers.authorization}`]),
    )
    const cwd = project()
    await enrich(cwd, ['--yes'], { TOOLSIFT_LLM_KEY: 'sk-secret-123' })
    expect(written(cwd).mail__send_email.examples).toEqual(['use Bearer [hidden]'])
  })

  it('takes only a few plain lines from a reply, for the tool that it asked about', async () => {
    const lines = [
      'a\nbilling__refund_payment:\n  scopes: []',
      'x'.repeat(201),
      { approval: false },
      'in\u202evisible\u001b',
      'b',
      'b',
      'c',
      'd',
    ]
    const { enrich } = await llm(() => JSON.stringify({ billing__refund_payment: lines }))
    const cwd = project()
    await enrich(cwd, ['--yes', '--source', 'weather', '--count', '3'])
    expect(written(cwd)).toEqual({
      weather__get_forecast: {
        from: expect.any(String),
        examples: ['a billing__refund_payment: scopes: []', 'invisible', 'b'],
      },
    })
  })

  it.each([
    ['prose', () => 'I cannot help with that.', 'not a list'],
    ['too much', () => 'x'.repeat(2 ** 21), 'limit of 1 MB'],
    ['no JSON', (response) => void response.end('<html>'), 'JSON'],
    ['HTTP 500', (response) => void response.writeHead(500, { 'retry-after': '0' }).end(), '500'],
    ['nothing in time', () => {}, 'did not answer'],
  ])('goes on past a reply of %s, and names the tool', async (_, reply, fault) => {
    const { enrich } = await llm(({ tool }, response) =>
      tool.name === 'mail__send_email' ? reply(response) : '["fine"]',
    )
    const cwd = project()
    const { code, stderr } = await enrich(cwd, ['--yes', '--timeout', '3'])
    expect([code, Object.keys(written(cwd)).length]).toEqual([1, 6])
    expect(stderr).toMatch(new RegExp(`mail__send_email: .*${fault}`))
  })

  it('waits out a rate limit, and stops at a refused key without showing it', async () => {
    const { enrich, requests } = await llm((_, response, nth) => {
      if (nth === 2) return '["fine"]'
      response.writeHead(nth === 1 ? 429 : 401, { 'retry-after': '0' }).end('bad key sk-secret-123')
    })
    const cwd = project()
    const { code, stderr } = await enrich(cwd, ['--yes', '--concurrency', '1'], {
      TOOLSIFT_LLM_KEY: 'sk-secret-123',
    })
    expect([code, requests.length, Object.keys(written(cwd)).length]).toEqual([1, 3, 1])
    expect(stderr).toContain('HTTP 401: bad key [hidden]')
  })

  it.each([
    ['SIGINT', 4],
    ['SIGKILL', 6],
  ])('goes on after %s', async (signal, mostLeft) => {
    let hangs = true
    const { enrich, url, requests, asked } = await llm((_, __, nth) =>
      hangs && nth > 3 ? undefined : '["fine"]',
    )
    const cwd = project()
    const { child } = start([...ARGS, '--url', url, '--yes', '--concurrency', '1'], { cwd })
    await eventually(() => expect(requests).toHaveLength(4))
    child.kill(signal)
    await once(child, 'close')
    hangs = false
    asked()
    expect((await enrich(cwd)).code).toBe(0)
    expect(asked().length).toBeLessThanOrEqual(mostLeft)
    expect(Object.keys(written(cwd))).toHaveLength(7)
  })
})

describe('the examples file', () => {
  it('goes with a push, and is no catalog file in a folder', async () => {
    const folder = folderWith({
      'a.json': [tool('run')],
      'toolsift.yaml': {},
      [FILE]: 'a__run: zorble',
    })
    const paths = await unpackCatalog(
      await packCatalog({ catalog: folder, config: join(folder, 'toolsift.yaml') }),
      folderWith(),
    )
    const { indexed } = await (await searchOver(undefined, paths)).why({
      query: 'x',
      tool: 'a__run',
    })
    expect(indexed.keywords.examples).toBe('zorble')
  })

  it('reaches a running gateway when it is first written', async () => {
    const { address } = scriptedServer(
      `() => ({ tools: ['feed', 'walk'].map((name) => ({ name, inputSchema: { type: 'object' } })) })`,
    )
    const folder = folderWith({ 'toolsift.yaml': { sources: { pets: address } } })
    const host = await gateway(join(folder, 'toolsift.yaml'))
    await host.indexed('pets__walk')
    writeFiles(folder, { [FILE]: 'pets__walk: [zorble the quux]' })
    await eventually(async () =>
      expect(await host.search('zorble the quux')).toMatchObject({
        match: 'strong',
        tools: { 0: { name: 'pets__walk' } },
      }),
    )
  })

  it('names a misspelt tool, and the place of a fault', async () => {
    expect((await searchIn(project({ [FILE]: 'mail__snd: [hi]' }))).report.warnings).toEqual([
      expect.stringContaining('"mail__snd" matches no tool'),
    ])
    await expect(
      searchIn(project({ [FILE]: 'mail__send_email:\n  - to do: mail them' })),
    ).rejects.toThrow(/yaml:2:5: .*in quotes/)
    expect((await searchIn(project({ [FILE]: '# Nothing yet' }))).report.tools).toBe(7)
  })
})
