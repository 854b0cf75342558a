import { expect, it } from 'vitest'
import { namesOf, OFFICE_TOOLS, searchOver, tool, watchedModel } from '../support/search.js'

const TOOLS = [
  ...OFFICE_TOOLS,
  tool('appTableRecord', '', { source: 'base' }),
  tool(
    'explain_records',
    'Explains appTableRecord: use app table record to get an app table record.',
    { source: 'docs' },
  ),
  tool('XMLParser'),
  tool('fetch', 'Download a page.'),
  tool('echo', 'Repeat a text.'),
  tool('status', 'Show the working tree.', { source: 'git' }),
  tool('status', 'Show the uptime.', { source: 'ops' }),
  tool('a.b'),
  tool('a_b'),
]
const search = await searchOver(TOOLS)

it.each([
  'appTableRecord',
  'app_table_record',
  'APP-TABLE-RECORD',
  'app table record',
  'apptablerecord',
  'base__appTableRecord',
  'Base.app_table_record',
  ' `appTableRecord` ',
])(
  'puts the tool named %j first, though it has no description and another mentions it',
  async (query) => {
    const reply = await search.search(query)
    expect([reply.match, namesOf(reply)[0]]).toEqual(['strong', 'base__appTableRecord'])
    expect(reply.tools[0].score).toBeGreaterThanOrEqual(reply.tools[1].score)
  },
)

it('finds a name by its words', async () => {
  expect(namesOf(await search.search('a parser for xml documents'))[0]).toBe('XMLParser')
})

it.each([
  'fetch, echo, send_email',
  'fetch echo send_email',
  'Fetch and echo and send email',
  'fetch\necho\nmail__send_email',
])('returns all the names in %j', async (query) => {
  expect(namesOf(await search.search({ query, limit: 3 }))).toEqual([
    'fetch',
    'echo',
    'mail__send_email',
  ])
})

it('returns more named tools than the default limit', async () => {
  const names = OFFICE_TOOLS.map(({ name }) => name)
  expect(
    (await search.search(names.join(', '))).tools.map(({ originalName }) => originalName),
  ).toEqual(names)
})

it('finds names in prose, beside one that does not exist', async () => {
  const reply = await search.search({
    query: 'I need get_forecast, no_such_tool and list_invoices.',
    limit: 2,
  })
  expect(namesOf(reply)).toEqual(['weather__get_forecast', 'billing__list_invoices'])
})

it('returns every tool of a shared name, or the one whose source is given', async () => {
  expect(namesOf(await search.search({ query: 'status', limit: 2 })).sort()).toEqual([
    'git__status',
    'ops__status',
  ])
  expect(namesOf(await search.search('ops status'))[0]).toBe('ops__status')
})

it.each(['a.b', 'a_b'])('prefers the exact spelling %s', async (name) => {
  expect((await search.search(name)).tools[0].originalName).toBe(name)
})

it('counts a repeated name once, however often it is repeated', async () => {
  expect((await search.search('send_email '.repeat(90_000))).tools).toHaveLength(5)
})

it('tells a request from a list of names, and one symbol from another', async () => {
  const odd = await searchOver([
    tool('create'),
    tool('issue'),
    tool('open_issue', 'Create an issue.'),
    tool('c'),
    tool('c#'),
  ])
  expect(namesOf(await odd.search('create issue'))[0]).toBe('open_issue')
  expect((await odd.search('C#')).tools[0].originalName).toBe('c#')
})

it('answers a name without the model', async () => {
  const model = watchedModel()
  expect(
    namesOf(await (await searchOver(TOOLS, { model })).search('send_email')).slice(0, 2),
  ).toEqual(['mail__send_email', 'mail__search_inbox'])
  expect(model.texts).toEqual([])
})
