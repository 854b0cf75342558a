import { describe, expect, it } from 'vitest'
import { eventually, serving, toolsift } from '../support/cli.js'
import { EXAMPLE_CATALOG, EXAMPLE_QUERIES, folderWith, writeFiles } from '../support/files.js'
import { namesOf, OFFICE_TOOLS, searchOver, tool } from '../support/search.js'

const CATALOG = ['--catalog', 'tools.json']
const project = (files) => ({ cwd: folderWith({ 'tools.json': OFFICE_TOOLS, ...files }) })

describe('search', () => {
  const here = project()

  it('prints a table, with or without quotes around the query', async () => {
    const { code, stdout } = await toolsift(
      ['search', 'refund a payment', ...CATALOG, '--explain'],
      here,
    )
    expect(code).toBe(0)
    expect(stdout).toMatch(
      /^tool +score +meaning +keywords +name +description\nbilling__refund_payment +\d\.\d\d .* Refund a card/,
    )
    expect(
      (await toolsift(['search', 'refund', 'a', 'payment', ...CATALOG, '--explain'], here)).stdout,
    ).toBe(stdout)
  })

  it('takes the query after the catalog too', async () => {
    expect((await toolsift(['search', ...CATALOG, 'refund a payment'], here)).stdout).toContain(
      'refund_payment',
    )
  })

  it('prints the library’s reply as JSON', async () => {
    const query = ['refund a payment', 'send an email']
    const reply = (
      await toolsift(['search', ...query, ...CATALOG, '--limit', '2', '--json'], here)
    ).json()
    const expected = await (await searchOver(OFFICE_TOOLS)).search({ query, limit: 2 })
    expect(reply).toEqual({
      ...expected,
      tools: expected.tools.map((it) => ({ ...it, approval: true })),
      snapshot: expect.any(String),
    })
  })

  it('says why a tool is missing', async () => {
    const where = project({
      'tools.json': [
        ...OFFICE_TOOLS,
        tool('wire_money', 'Send a transfer.', { scopes: ['finance'] }),
      ],
    })
    const why = async (...more) =>
      (
        await toolsift(
          ['search', 'send a transfer', ...CATALOG, '--why', 'wire_money', ...more],
          where,
        )
      ).stdout
    expect(await why()).toContain('scopes that the caller lacks: finance')
    expect(await why('--scopes', 'finance')).toMatch(
      /ranks 1 of 8[\s\S]*description: Send a transfer\./,
    )
  })

  it('keeps a catalog’s control characters off the terminal', async () => {
    const where = project({ 'tools.json': [tool('clear', 'Clear \u001b[2J the\nscreen.')] })
    expect((await toolsift(['search', 'clear', ...CATALOG], where)).stdout).toContain(
      'Clear [2J the screen.',
    )
  })

  it.each([
    ['an empty query', ['search', ' ', ...CATALOG], {}, 2, 'the query is empty'],
    ['a limit out of range', ['search', 'a', ...CATALOG, '-n', '0'], {}, 2, 'from 1 to 100'],
    ['an unknown command', ['serch'], {}, 2, 'Did you mean search'],
    ['no catalog to build', ['build'], {}, 2, '--catalog'],
    ['no catalog and nothing published', ['search', 'a'], {}, 1, 'toolsift build'],
    ['a missing file', ['search', 'a', '-c', 'nope.json'], {}, 1, 'nope.json does not exist'],
    [
      'a broken file',
      ['search', 'a', ...CATALOG],
      { 'tools.json': '[\n{"name": "a"}\n{"name": "b"}]' },
      1,
      'tools.json:3:1',
    ],
    [
      'a tool with no name',
      ['build', ...CATALOG],
      { 'tools.json': '[\n{"description": "x"}]' },
      1,
      'tools.json:2:1',
    ],
    [
      'a store that is a file',
      ['build', ...CATALOG, '--store', 'tools.json'],
      {},
      1,
      'Cannot use the store',
    ],
    [
      'an unknown label',
      ['eval', ...CATALOG, '-q', 'q.jsonl'],
      { 'q.jsonl': '{"query":"a","tools":[]}\n{"query":"a","tools":["nope"]}' },
      1,
      'q.jsonl:2:1',
    ],
  ])('names %s', async (_, args, files, code, message) => {
    expect(await toolsift(args, project(files))).toMatchObject({
      code,
      stdout: '',
      stderr: expect.stringContaining(message),
    })
  })
})

describe('eval', () => {
  it('holds the example catalog to its bar', async () => {
    const { code, json } = await toolsift([
      'eval',
      '-c',
      EXAMPLE_CATALOG,
      '-q',
      EXAMPLE_QUERIES,
      '--min-recall',
      '0.85',
      '--json',
    ])
    expect(code).toBe(0)
    expect(json().tokens.saved).toBeGreaterThan(0.9)
  })

  const queries = [
    { query: 'refund a payment', tools: ['refund_payment'] },
    { query: 'delete_event, create_event', tools: ['calendar__create_event'] },
    { query: 'photosynthesis in ferns', tools: ['send_email'] },
    { query: 'photosynthesis in ferns', tools: [] },
  ]
  const run = (more, files) =>
    toolsift(
      ['eval', ...CATALOG, '-q', 'queries.json', ...more],
      project({ 'queries.json': queries, ...files }),
    )

  it('measures over the queries that have an answer', async () => {
    expect((await run(['--json'])).json()).toMatchObject({
      hitAt1: 1 / 3,
      recallAt5: 2 / 3,
      completeAt5: 2 / 3,
      mrr: 0.5,
      matches: { answerable: { strong: 2, none: 1 }, unanswerable: { none: 1 } },
    })
  })

  it('exits with 1 below the bar, and prints each miss', async () => {
    expect(await run(['--min-recall', '0.9'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(
        '"photosynthesis in ferns"\n  missed  mail__send_email\n  found   nothing',
      ),
      stderr: expect.stringContaining('below the bar of 90.0%'),
    })
  })

  it('learns from a usage file', async () => {
    const usage = Array(5).fill({ query: 'how do ferns photosynthesise', tools: ['send_email'] })
    expect(
      (await run(['--usage', 'usage.json', '--json'], { 'usage.json': usage })).json().recallAt5,
    ).toBe(1)
  })
})

describe('serve', () => {
  it('prints a request that works, rebuilds on a change, and rides out a broken edit', async () => {
    const { cwd } = project()
    const { output, search, url } = await serving(CATALOG, { cwd })
    expect((await search(JSON.parse(output.stdout.match(/-d '(.*)'/)[1]))).match).toBe('strong')
    expect(
      namesOf((await toolsift(['search', 'get_forecast', '--url', url, '--json'])).json())[0],
    ).toBe('weather__get_forecast')

    writeFiles(cwd, { 'tools.json': '[{"name": ' })
    await eventually(() => expect(output.stderr).toContain('tools.json:1:11'))
    expect(await search({ query: 'refund a payment' })).toMatchObject({
      match: 'strong',
      degraded: ['catalog_invalid'],
    })

    writeFiles(cwd, { 'tools.json': [...OFFICE_TOOLS, tool('brew_tea', 'Brew a pot of tea.')] })
    await eventually(() => expect(output.stderr).toContain('Rebuilt: 8 tools, 1 embedded'))
    expect(namesOf(await search({ query: 'make me a hot drink' }))[0]).toBe('brew_tea')
  })

  it('names a port that is in use', async () => {
    const here = project()
    const { port } = new URL((await serving(CATALOG, here)).url)
    expect(await toolsift(['serve', ...CATALOG, '--port', port], here)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`Port ${port} is in use`),
    })
  })

  it('refuses to bind any other address without keys', async () => {
    expect(await toolsift(['serve', ...CATALOG, '--host', '0.0.0.0'], project())).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('toolsift keys create'),
    })
  })
})
