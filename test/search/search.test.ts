import { describe, expect, it } from 'vitest'
import { estimateTokens } from '../../src/tool/formats.js'
import { namesOf, OFFICE_TOOLS, searchOver, tool } from '../support/search.js'

const office = await searchOver(OFFICE_TOOLS)
const firstOf = async (search, request) => namesOf(await search.search(request))[0]

describe('meaning and words', () => {
  it('finds a tool that shares no word with the query', async () => {
    const reply = await office.search('will it rain tomorrow in Oslo')
    expect(reply.tools[0]).toMatchObject({
      name: 'weather__get_forecast',
      originalName: 'get_forecast',
      source: 'weather',
      approval: false,
      definition: { name: 'weather__get_forecast', inputSchema: { type: 'object' } },
    })
  })

  it('gives a tool to each step of a message', async () => {
    const query =
      'Check the weather in Oslo, then add a meeting for Friday. Also refund that card payment.'
    expect(namesOf(await office.search({ query, limit: 3 })).sort()).toEqual([
      'billing__refund_payment',
      'calendar__create_event',
      'weather__get_forecast',
    ])
  })

  it('mends a typing error, and leaves a real word alone', async () => {
    const search = await searchOver([...OFFICE_TOOLS, tool('change_plan', 'Change a plan.')])
    const keywordsOf = async (query, name) =>
      (await search.search({ query, explain: true })).tools.find((it) => it.name === name)?.explain
        .keywords ?? 0
    expect(await keywordsOf('invocies', 'billing__list_invoices')).toBeGreaterThan(0)
    expect(await keywordsOf('charge', 'change_plan')).toBe(0)
  })

  it('spells out a short form that the catalog writes in full', async () => {
    const search = await searchOver(
      ['virtual machines', 'load balancers', 'pull requests'].map((things) =>
        tool(`list_${things.replace(' ', '_')}`),
      ),
    )
    expect(await firstOf(search, 'ls my VMs')).toBe('list_virtual_machines')
    expect(await firstOf(search, 'show open PRs')).toBe('list_pull_requests')
  })

  it.each(['aliases', 'examples'])('lets %s shape both the vector and the words', async (field) => {
    const partsWith = async (extra) => {
      const search = await searchOver([
        ...OFFICE_TOOLS,
        tool('restart_host', 'Restart a machine.', extra),
      ])
      return (await search.why({ query: 'bounce the box', tool: 'restart_host' })).queries[0]
    }
    const [plain, helped] = [await partsWith({}), await partsWith({ [field]: ['bounce a box'] })]
    expect(helped.rank).toBe(1)
    expect(helped.explain.meaning).toBeGreaterThan(plain.explain.meaning + 0.05)
    expect(helped.explain.keywords).toBeGreaterThan(plain.explain.keywords)
  })

  const hidden = { type: 'string', description: 'The zeppelin to moor.' }
  it.each([
    [
      '$defs',
      {
        properties: { a: { $ref: '#/$defs/A' } },
        $defs: { A: { properties: { again: { $ref: '#/$defs/A' }, b: hidden } } },
      },
    ],
    ['items', { properties: { a: { type: 'array', items: hidden } } }],
    ['anyOf', { properties: { a: { anyOf: [{ type: 'null' }, { enum: ['zeppelin'] }] } } }],
  ])('finds a word that stands only under %s', async (_, inputSchema) => {
    const search = await searchOver([
      ...OFFICE_TOOLS,
      tool('run_job', 'Run a job.', { inputSchema }),
    ])
    expect(await firstOf(search, 'zeppelin')).toBe('run_job')
  })

  it.each([
    ['réserver une chambre d’hôtel', 'fr_room'],
    ['creer une facture', 'fr_bill'],
    ['какая погода в Москве', 'ru_sky'],
    ['отправь письмо клиенту', 'ru_post'],
    ['明天北京的天气怎么样', 'zh_sky'],
    ['帮我预订机票', 'zh_fly'],
  ])('answers %s from descriptions in that language', async (query, name) => {
    const search = await searchOver([
      ...OFFICE_TOOLS,
      tool('fr_room', 'Réserver une chambre dans un hôtel.'),
      tool('fr_bill', 'Créer une facture pour un client.'),
      tool('ru_sky', 'Получить прогноз погоды для города.'),
      tool('ru_post', 'Отправить электронное письмо.'),
      tool('ru_file', 'Удалить файл из хранилища.'),
      tool('zh_sky', '查询城市的天气预报'),
      tool('zh_fly', '预订航班机票'),
      tool('zh_file', '删除存储中的文件'),
    ])
    expect(await firstOf(search, query)).toBe(name)
  })
})

describe('a list of queries', () => {
  it('gives each query its best tool before any gets a second', async () => {
    const query = ['send an email message', 'is it cold outside', 'give the money back']
    expect(namesOf(await office.search({ query, limit: 3 }))).toEqual([
      'mail__send_email',
      'weather__get_forecast',
      'billing__refund_payment',
    ])
  })

  it('raises the default limit to one tool a query', async () => {
    const reply = await office.search({ query: OFFICE_TOOLS.map(({ description }) => description) })
    expect(reply.tools.map(({ originalName }) => originalName)).toEqual(
      OFFICE_TOOLS.map(({ name }) => name),
    )
  })

  it('is weak if one of them finds nothing', async () => {
    expect(
      (await office.search({ query: ['send an email', 'photosynthesis in ferns'] })).match,
    ).toBe('weak')
  })
})

describe('options', () => {
  it('lets context settle a vague query', async () => {
    const query = 'look up the records'
    expect(
      await firstOf(office, { query, context: 'Which invoices does this customer have?' }),
    ).toBe('billing__list_invoices')
    expect(
      await firstOf(office, { query, context: 'Did an email from the bank reach my inbox?' }),
    ).toBe('mail__search_inbox')
  })

  it('fills the limit around excluded tools, by either name', async () => {
    const names = namesOf(
      await office.search({
        query: 'email a meeting',
        exclude: ['mail__send_email', 'create_event'],
        limit: 2,
      }),
    )
    expect(names.sort()).toEqual(['calendar__delete_event', 'mail__search_inbox'])
  })

  it.each([
    [{ sources: ['Calendar'] }, ['calendar__create_event', 'calendar__delete_event']],
    [{ categories: ['Messages'], readOnly: true }, ['mail__search_inbox']],
    [{ tags: ['outbound'], sources: [] }, ['mail__send_email']],
    [{ names: ['*DELETE*'] }, ['calendar__delete_event']],
    [{ sources: ['nowhere'] }, []],
  ])('keeps to the filter %j', async (filter, names) => {
    expect(
      namesOf(await office.search({ query: 'email about the meeting', filter })).sort(),
    ).toEqual(names)
  })

  it('cuts by minScore, dropOff and maxTokens, and not by default', async () => {
    const query = 'send an email'
    const { tools } = await office.search(query)
    expect(tools).toHaveLength(5)
    const between = (tools[1].score + tools[2].score) / 2
    const firstTwo = tools.slice(0, 2)
    const maxTokens = estimateTokens(tools[0].definition) + estimateTokens(tools[1].definition)
    for (const cut of [
      { minScore: between },
      { dropOff: between / tools[0].score },
      { maxTokens },
    ]) {
      expect((await office.search({ query, ...cut })).tools).toEqual(firstTwo)
    }
    expect(await office.search({ query, maxTokens: 1 })).toMatchObject({
      tools: [],
      hint: expect.stringContaining('maxTokens'),
    })
  })

  it('explains each score as parts that add up to it', async () => {
    const { tools } = await office.search({
      query: 'Send an email. Add a meeting to my calendar.',
      explain: true,
    })
    for (const { score, explain } of tools)
      expect(explain.meaning + explain.keywords + explain.name).toBeCloseTo(score, 3)
    expect(tools[0].explain.keywords).toBeGreaterThan(0)
  })

  it('ranks the same whatever the limit', async () => {
    const query = 'Find the email from the bank. List the invoices. Cancel the meeting on Friday.'
    const all = namesOf(await office.search({ query, limit: 100 }))
    for (const limit of [1, 2, 4])
      expect(namesOf(await office.search({ query, limit }))).toEqual(all.slice(0, limit))
  })

  it('writes definitions for a provider, or as summaries', async () => {
    const definitionOf = async (options) =>
      (await office.search({ query: 'get_forecast', ...options })).tools[0].definition
    expect(await definitionOf({ format: 'anthropic' })).toHaveProperty(
      'input_schema.type',
      'object',
    )
    expect(Object.keys(await definitionOf({ detail: 'summary' }))).toEqual(['name', 'description'])
  })
})

describe('match', () => {
  it('is strong for a tool that fits, and none with a hint when nothing does', async () => {
    expect((await office.search('refund a payment')).match).toBe('strong')
    expect(await office.search('photosynthesis in ferns')).toMatchObject({
      match: 'none',
      tools: [],
      hint: expect.stringContaining('No tool fits'),
    })
  })

  it('is none over an empty catalog', async () => {
    expect(await (await searchOver([])).search('anything')).toMatchObject({
      match: 'none',
      tools: [],
    })
  })
})

describe('bad requests', () => {
  it.each([
    [{ query: '  ' }, 'query: must not be empty'],
    [{ query: ['fine', ''] }, 'query[1]: must not be empty'],
    [{ query: Array(17).fill('a') }, '16'],
    [{ query: 7 }, 'query: must be a string'],
    [{ query: 'a', limit: 101 }, 'limit'],
    [{ query: 'a', limt: 1 }, 'limt'],
    [{ query: 'a', format: 'soap' }, 'format'],
  ])('refuses %j', async (request, message) => {
    await expect(office.search(request)).rejects.toMatchObject({
      code: 'invalid_request',
      message: expect.stringContaining(message),
    })
  })

  it('cuts the middle of a huge query, and says so', async () => {
    const reply = await office.search(
      `${'0x7f3a 0x11c9 '.repeat(50_000)}\nPlease refund the card payment.`,
    )
    expect(reply.degraded).toEqual(['query_cut'])
    expect(namesOf(reply)).toContain('billing__refund_payment')
  })

  it.each(['???', '😀', '\u200b', 'the', 'and and and'])(
    'answers the wordless query %j',
    async (query) => {
      expect((await office.search(query)).match).not.toBe('strong')
    },
  )
})
