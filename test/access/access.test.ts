import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { clientOf, deployment } from '../support/api.js'
import { namesOf, OFFICE_TOOLS, searchOver, tool } from '../support/search.js'

const includedIn = (reply) => reply.included.map(({ name }) => name)
const everyName = async (search, request, caller) =>
  namesOf(await search.listTools(request, caller))

const TOOLS = [
  ...OFFICE_TOOLS,
  tool('refund_in_bulk', 'Refund many card payments in bulk.', { scopes: ['finance', 'bulk'] }),
  tool('ask_user', 'Ask the user a question.', { system: true }),
  tool('read_document', 'Read an attached document.', { system: true, purposes: ['documents'] }),
  tool('audit_log', 'Write to the audit log.', { system: true, scopes: ['audit'] }),
]
const config = {
  profiles: {
    desk: {
      include: [{ category: 'Messages' }, 'calendar__*'],
      exclude: ['*delete*'],
      pinned: ['weather__get_forecast', 'refund_in_bulk'],
    },
    money: {
      include: [{ source: 'billing' }, { tag: 'outbound' }],
      pinned: ['billing__list_invoices'],
    },
  },
}
const search = await searchOver(TOOLS, { config })

describe('scopes', () => {
  const request = { query: 'refund many payments in bulk', limit: 1 }
  const best = async (scopes, more) =>
    namesOf(await search.search({ ...request, ...more }, { scopes }))

  it('must all be held, or the next allowed tool comes back', async () => {
    expect(await best(['finance', 'bulk'])).toEqual(['refund_in_bulk'])
    expect(await best(['finance'])).toEqual(['billing__refund_payment'])
  })

  it('can be narrowed by a request, and never widened', async () => {
    expect(await best(['finance', 'bulk'], { scopes: [] })).toEqual(['billing__refund_payment'])
    expect(await best([], { scopes: ['finance', 'bulk'] })).toEqual(['billing__refund_payment'])
  })
})

describe('profiles', () => {
  it('select by pattern, source, category and tag, with exclusions winning', async () => {
    expect(await everyName(search, { profile: 'desk' })).toEqual([
      'calendar__create_event',
      'mail__search_inbox',
      'mail__send_email',
      'weather__get_forecast',
    ])
    expect(await everyName(search, { profile: 'money' })).toEqual([
      'billing__list_invoices',
      'billing__refund_payment',
      'mail__send_email',
    ])
  })

  it('hand over pinned tools outside the limit, once, and within scopes', async () => {
    const reply = await search.search({
      query: 'weather for the meeting',
      profile: 'desk',
      limit: 1,
    })
    expect([namesOf(reply), includedIn(reply)]).toEqual([
      ['calendar__create_event'],
      ['ask_user', 'weather__get_forecast'],
    ])
  })

  it('count a pinned tool that fits toward the match', async () => {
    const reply = await search.search({
      query: 'weather forecast for a city',
      profile: 'desk',
      dropOff: 0.8,
    })
    expect(reply).toMatchObject({
      match: 'strong',
      tools: [],
      hint: expect.stringContaining('included'),
    })
  })

  it('named by a request cannot reach outside the caller’s own', async () => {
    const caller = { scopes: [], profile: 'desk' }
    expect(await everyName(search, { profile: 'money' }, caller)).toEqual(['mail__send_email'])
    expect(
      includedIn(await search.search({ query: 'invoices', profile: 'money' }, caller)),
    ).toEqual(['ask_user'])
  })

  it('that no longer exist show their caller nothing', async () => {
    expect(await search.search('send an email', { scopes: [], profile: 'gone' })).toMatchObject({
      tools: [],
      included: [],
    })
  })
})

describe('system tools', () => {
  it('come in included by purpose and scope, and are never searched or listed', async () => {
    const reply = await search.search(
      { query: 'ask_user', purposes: ['documents'] },
      { scopes: ['audit'] },
    )
    expect(includedIn(reply)).toEqual(['ask_user', 'audit_log', 'read_document'])
    expect([...namesOf(reply), ...(await everyName(search))]).not.toContain('ask_user')
    expect(includedIn(await search.search('send an email'))).toEqual(['ask_user'])
  })
})

describe('the application’s hooks', () => {
  it.each([
    ['false', () => false],
    ['a throw', () => JSON.parse('')],
    ['a rejection', () => Promise.reject(new Error('down'))],
    ['anything but true', async () => 'yes'],
  ])('hide a tool on %s', async (_, refuse) => {
    const canAccess = ({ source }, caller, { team }) =>
      (source === team && caller.id === 'agent') || refuse()
    const hooked = await searchOver(TOOLS, { canAccess })
    const reply = await hooked.search(
      { query: 'email an invoice', attributes: { team: 'billing' } },
      { id: 'agent', scopes: [] },
    )
    expect([namesOf(reply).sort(), reply.included]).toEqual([
      ['billing__list_invoices', 'billing__refund_payment'],
      [],
    ])
  })

  it('provide tools for one request, within scopes', async () => {
    const providers = [
      (_, { file }) => (file ? [tool(`read ${file}`), tool('shred', '', { scopes: ['ops'] })] : []),
    ]
    const hooked = await searchOver(OFFICE_TOOLS, { providers })
    expect(
      includedIn(await hooked.search({ query: 'mail', attributes: { file: 'notes' } })),
    ).toEqual([expect.stringMatching(/^read_notes_/)])
    expect(includedIn(await hooked.search('mail'))).toEqual([])
  })
})

it('lets a provided tool replace the catalog’s of the same name', async () => {
  const hooked = await searchOver(TOOLS, {
    providers: [() => [tool('ask_user'), tool('mail__send_email')]],
  })
  const reply = await hooked.search('send an email')
  expect(includedIn(reply)).toEqual(['ask_user', 'mail__send_email'])
  expect(namesOf(reply)).not.toContain('mail__send_email')
})

it('takes no notice of a word that only a hidden tool has', async () => {
  const scoresWith = async (word) => {
    const hooked = await searchOver([
      ...OFFICE_TOOLS,
      tool('secret', `Launch ${word}.`, { scopes: ['ops'] }),
    ])
    return (
      await hooked.search({ query: ['send email zorblax', 'send email zorblex'], explain: true })
    ).tools
  }
  expect(await scoresWith('Zorblax')).toEqual(await scoresWith('Quuxel'))
})

it('says which rule keeps a tool out of a search', async () => {
  const why = async (name, request) =>
    (await search.why({ query: 'a', tool: name, ...request })).notSearched
  expect(await why('refund_in_bulk')).toContain('finance, bulk')
  expect(await why('delete_event', { profile: 'desk' })).toContain('outside the profile')
  expect(await why('get_forecast', { profile: 'desk' })).toContain('pinned')
  expect(await why('send_email', { filter: { readOnly: true } })).toContain('filter')
  expect(await why('send_email', { exclude: ['send_email'] })).toContain('excludes')
  expect(await why('read_document')).toContain('documents')
})

it('shows no trace of a hidden tool on any route, for any catalog and caller', async () => {
  const WORDS = ['walrus', 'lantern', 'pumpkin', 'saddle', 'violin', 'glacier']
  const scopes = fc.subarray(['a', 'b'])
  const traits = fc.record({
    scopes,
    system: fc.constantFrom(false, false, true),
    hooked: fc.constantFrom(false, false, true),
  })
  const cases = fc.record({
    traits: fc.array(traits, { minLength: WORDS.length, maxLength: WORDS.length }),
    held: scopes,
    excluded: fc.subarray(WORDS),
    pinned: fc.subarray(WORDS),
    confined: fc.boolean(),
  })
  await fc.assert(
    fc.asyncProperty(cases, async ({ traits, held, excluded, pinned, confined }) => {
      const names = WORDS.map((word) => `get_${word}`)
      const tools = WORDS.map((word, i) => {
        const { scopes, system, hooked } = traits[i]
        return tool(names[i], `Fetch the ${word}.`, {
          source: `${word}s`,
          category: word,
          scopes,
          system,
          tags: hooked ? ['hooked'] : [],
          requires: names,
        })
      })
      const patterns = (words) => words.map((word) => `*${word}`)
      const { app, keyFor } = await deployment({
        tools,
        config: { profiles: { team: { exclude: patterns(excluded), pinned: patterns(pinned) } } },
        canAccess: ({ tags }) => !tags?.includes('hooked'),
      })
      const { key } = await keyFor({
        role: 'feedback',
        scopes: held,
        profile: confined ? 'team' : undefined,
      })
      const ask = clientOf(app, key)
      const isHidden = (word, i) =>
        traits[i].hooked ||
        traits[i].scopes.some((scope) => !held.includes(scope)) ||
        (confined && !traits[i].system && excluded.includes(word))
      const hidden = WORDS.filter(isHidden)

      const replies = [
        await ask('GET /v1/tools?detail=full&scope=a&scope=b'),
        await ask('GET /v1/status'),
        await ask('GET /v1/profiles'),
        await ask('GET /v1/snapshots'),
        await ask('GET /v1/lint'),
      ]
      for (const name of names) {
        replies.push(await ask('POST /v1/search', { query: name, explain: true, profile: 'team' }))
        replies.push(
          await ask('POST /v1/search', {
            query: `please ${name.replace('_', ' the ')}`,
            limit: 100,
          }),
        )
        replies.push(await ask('POST /v1/why', { query: 'a', tool: name }))
      }
      // `missing` repeats a name that the caller typed, as it does for a tool that never existed.
      const said = JSON.stringify(replies, (key, value) => (key === 'missing' ? undefined : value))
      for (const word of hidden) expect(said).not.toContain(word)

      const browsable = WORDS.filter(
        (word, i) => !hidden.includes(word) && !traits[i].system,
      ).length
      expect([replies[0].body.total, replies[1].body.tools]).toEqual([browsable, browsable])
      expect((await ask('POST /v1/tools/load', { names })).body.missing).toEqual(
        hidden.map((word) => `get_${word}`),
      )
      const feedbackOn = async (name) =>
        (await ask('POST /v1/feedback', { query: 'fetch it', tool: name })).body
      for (const word of hidden)
        expect(await feedbackOn(`get_${word}`)).toEqual(await feedbackOn('never_existed'))
    }),
    { numRuns: 30 },
  )
})
