import { createHash } from 'node:crypto'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import manifest from '../../models/default/manifest.json' with { type: 'json' }
import { createMemoryStore, publishCatalog } from '../../src/index.js'
import { toolTextOf } from '../../src/ranking/tool-text.js'
import { nameTool } from '../../src/tool/name.js'
import { toolsift } from '../support/cli.js'
import { EXAMPLE_CATALOG, folderWith } from '../support/files.js'
import { model, namesOf, OFFICE_TOOLS, searchOver, tool } from '../support/search.js'

const FOLDER = join(import.meta.dirname, '../../models/default')
/** The same weights as any other model would come: with no phrasebook. */
const otherModel = { id: 'other', embed: model.embed }
const whyOf = async (tools, name, options) =>
  (await (await searchOver(tools, options)).why({ query: 'x', tool: name })).indexed

describe('the packaged model', () => {
  it('is what its manifest pins, and under 20 MB', () => {
    for (const { path, sha256 } of [
      manifest.model,
      manifest.tokenizer,
      manifest.tokenTable,
      manifest.phrasebook,
    ])
      expect(
        createHash('sha256')
          .update(readFileSync(join(FOLDER, path)))
          .digest('hex'),
      ).toBe(sha256)
    expect(statSync(join(FOLDER, manifest.model.path)).size).toBeLessThan(20e6)
  })

  it.each(['onnx', 'table'])(
    'answers a first search with %s, with no download and nothing cached',
    async (encoder) => {
      const cache = folderWith()
      const env = { XDG_CACHE_HOME: cache, TOOLSIFT_MODEL_DIR: cache, HF_ENDPOINT: 'not a URL' }
      const args = [
        'search',
        'give the customer their money back',
        '--catalog',
        EXAMPLE_CATALOG,
        '--encoder',
        encoder,
        '--json',
      ]
      expect((await toolsift(args, { env })).json().tools[0].name).toMatch(/refund/)
      expect(readdirSync(cache)).toEqual([])
    },
  )

  it('is the same model when its folder is named', async () => {
    expect((await whyOf(OFFICE_TOOLS, 'refund_payment', { model: FOLDER })).borrowed).toBeDefined()
  })

  it('shares a pointer with other weights in its space, and no cached vector', async () => {
    const store = createMemoryStore()
    await publishCatalog({ tools: OFFICE_TOOLS, store, model })
    const again = await publishCatalog({
      tools: OFFICE_TOOLS,
      store,
      model: { ...model, weights: 'newer' },
    })
    expect(again).toMatchObject({ embedded: OFFICE_TOOLS.length, added: [] })
  })
})

describe('borrowed wording', () => {
  it('is shown by why, and is absent for another model or a tool like none other', async () => {
    const { borrowed } = await whyOf(OFFICE_TOOLS, 'refund_payment')
    expect(borrowed.from[0]).toMatch(/refund/i)
    expect(borrowed.words).toContain('back')
    expect(
      (await whyOf(OFFICE_TOOLS, 'refund_payment', { model: otherModel })).borrowed,
    ).toBeUndefined()
    expect(
      (await whyOf([tool('zorble', 'Quux frobnitz xyzzy.')], 'zorble')).borrowed,
    ).toBeUndefined()
  })

  it('runs the model on no borrowed request', async () => {
    const texts = []
    const embed = (batch, kind) => texts.push(...batch) && model.embed(batch, kind)
    await searchOver(OFFICE_TOOLS, { model: { ...model, embed }, store: createMemoryStore() })
    expect(texts).toHaveLength(OFFICE_TOOLS.length)
  })

  it('never makes a match strong by its words alone', async () => {
    const { words } = (await whyOf(OFFICE_TOOLS, 'refund_payment')).borrowed
    const own = 'refund card payment customer billing'
    const query = words.filter((word) => !own.includes(word)).join(' ')
    const [elsewhere] = await model.embed(['penguins migrate in winter'], 'query')
    const embed = (texts, kind) =>
      kind === 'query' ? texts.map(() => elsewhere) : model.embed(texts, kind)
    const search = await searchOver(OFFICE_TOOLS, { model: { ...model, embed } })
    const [{ explain, match }] = (await search.why({ query, tool: 'refund_payment' })).queries
    expect(explain.keywords).toBeGreaterThan(0.05)
    expect(match).not.toBe('strong')
  })

  it('gives way to a tool’s own examples', async () => {
    const query = 'send the buyer their cash back'
    const credit = tool('issue_credit', 'Issue store credit.', { source: 'billing' })
    const first = async (more) =>
      namesOf(await (await searchOver([...OFFICE_TOOLS, { ...credit, ...more }])).search(query))[0]
    expect(await first()).toBe('billing__refund_payment')
    expect(await first({ examples: ['give the buyer their cash back'] })).toBe(
      'billing__issue_credit',
    )
  })
})

describe('ranking', () => {
  const about = (name, description, more) => tool(name, description, { source: 'kennel', ...more })
  const KENNEL = [
    about('createBooking', 'Create a booking.'),
    about('updateBooking', 'Update a booking.'),
    about('deleteBooking', 'Delete a booking.'),
    about('listBookings', 'List bookings.'),
    about('getBooking', 'Get a booking.'),
    about('getBookingPropertyKeys', 'Get the keys of all properties of a booking.'),
  ]

  it.each([
    ['put in a new booking for Rex on Friday', 'createBooking'],
    ['change Rex’s booking to Saturday', 'updateBooking'],
    ['get rid of that booking', 'deleteBooking'],
    ['what bookings do we have', 'listBookings'],
    ['details of booking 4411', 'getBooking'],
  ])('tells twins apart: %s', async (query, name) => {
    expect((await (await searchOver(KENNEL)).search(query)).tools[0].originalName).toBe(name)
  })

  it('is not strong on a destructive twin of a missing tool', async () => {
    const search = await searchOver([...OFFICE_TOOLS, ...KENNEL])
    const query = 'change the date of my booking'
    expect((await search.search(query)).match).toBe('strong')
    const reply = await search.search({
      query,
      filter: { names: ['*deleteBooking', 'mail__*', 'weather__*', 'billing__*'] },
    })
    expect([reply.tools[0].originalName, reply.match]).toEqual(['deleteBooking', 'weak'])
  })

  it.each(['onnx', 'table'])(
    'is strong on a tool that deletes only if asked to, with %s',
    async (encoder) => {
      const terminate = tool('terminate_instance', 'Terminate an EC2 instance.')
      const flush = tool('flush_database', 'Erase all keys in the database.')
      const search = await searchOver([...OFFICE_TOOLS, terminate, flush], {
        encoder,
        model: undefined,
      })
      const query = [
        'stop an ec2 instance',
        'start an ec2 instance',
        'list all keys in the database',
        'restore the terminated ec2 instance',
        'kill the ec2 instance',
      ]
      expect((await search.search({ query })).matches).toEqual([
        'weak',
        'weak',
        'weak',
        'weak',
        'strong',
      ])
    },
  )

  it('trusts an alias that the model has never met', async () => {
    const search = await searchOver([
      ...OFFICE_TOOLS,
      tool('acme', 'Does the thing.', { aliases: ['k8s', 'PTO'] }),
    ])
    expect(await search.search('k8s')).toMatchObject({
      match: 'strong',
      tools: { 0: { name: 'acme' } },
    })
    expect(namesOf(await search.search('how much PTO do I have left this year'))).toContain('acme')
  })

  it('is not strong on a text only because it is in the same script', async () => {
    const search = await searchOver([...OFFICE_TOOLS, tool('send', 'Отправить сообщение в чат.')])
    const { matches } = await search.search({
      query: ['как приготовить борщ', 'отправить сообщение'],
    })
    expect(matches).toEqual(['weak', 'strong'])
  })

  it('gives each query of a list its own match', async () => {
    const search = await searchOver(OFFICE_TOOLS)
    const reply = await search.search({ query: ['send an email', 'tune a violin'] })
    expect(reply).toMatchObject({
      match: 'weak',
      matches: ['strong', expect.not.stringMatching('strong')],
    })
    expect((await search.search('send an email')).matches).toBeUndefined()
  })

  it('puts a deprecated tool behind its twin, but not a tool with a deprecated argument', async () => {
    const first = async (description) =>
      (
        await (
          await searchOver([about('feed_dog', description), about('give_dog_food', 'Feed a dog.')])
        ).search('feed the dog now')
      ).tools[0].originalName
    expect(await first('Feed a dog. The `bowl` argument is deprecated.')).toBe('feed_dog')
    expect(
      toolTextOf(nameTool(tool('a', 'Feed. Deprecated fields go.', { inputSchema: {} })))
        .isDeprecated,
    ).toBe(false)
    expect(await first('Feed a dog. This endpoint is deprecated.')).toBe('give_dog_food')
  })

  it('embeds what a description says, and not its markup or boilerplate', async () => {
    const description =
      'Get a dog. <b>Required scope: </b><code>dogs:read</code>\n\nTo see its [breed](https://example.com/a), send a GET request to `/v2/dogs`.'
    const [summary] = (await whyOf([tool('get_dog', description)], 'get_dog')).meaning
    expect(summary.replace(/\s+/g, ' ').trim()).toBe('get dog: Get a dog. To see its breed.')
  })
})
