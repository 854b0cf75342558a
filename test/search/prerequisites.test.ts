import { join } from 'node:path'
import { expect, it } from 'vitest'
import { folderWith } from '../support/files.js'
import { namesOf, searchOver, tool } from '../support/search.js'

const takes = (argument) => ({
  type: 'object',
  properties: { [argument]: { type: 'string' } },
  required: [argument],
})
const cancellers = ['subscription', 'booking', 'shipment', 'delivery'].map((thing) =>
  tool(`cancel_${thing}`, `Cancel the last ${thing} of an order.`, { source: 'shop' }),
)
const shop = (cancel, others) =>
  searchOver([
    ...cancellers,
    tool('cancel_order', 'Cancel an order.', { source: 'shop', ...cancel }),
    ...others,
  ])
const marks = ({ tools }) =>
  tools.filter((it) => it.prerequisiteOf).map(({ name, prerequisiteOf }) => [name, prerequisiteOf])
const query = 'cancel my order'

it('brings required tools and theirs, within the limit and never first', async () => {
  const search = await shop({ requires: ['unlock'] }, [
    tool('unlock', 'Lift a lock.', { source: 'shop', requires: ['auth__sign_in', 'cancel_order'] }),
    tool('unlock', 'Open a door.', { source: 'house' }),
    tool('sign_in', 'Start a session.', { source: 'auth' }),
  ])
  const reply = await search.search({ query, limit: 4 })
  expect(reply.tools).toHaveLength(4)
  expect(namesOf(reply)[0]).toBe('shop__cancel_order')
  expect(marks(reply)).toEqual([
    ['shop__unlock', 'shop__cancel_order'],
    ['auth__sign_in', 'shop__cancel_order'],
  ])
  expect(namesOf(await search.search({ query, limit: 1 }))).toEqual(['shop__cancel_order'])
})

it('infers the lookup of a required id, unless the query gives one', async () => {
  const search = await shop({ inputSchema: takes('orderId') }, [
    tool('search_orders', 'Look through purchases.', { source: 'shop' }),
    tool('list_orders', 'List purchases.', { source: 'other' }),
  ])
  expect(marks(await search.search({ query, limit: 2 }))).toEqual([
    ['shop__search_orders', 'shop__cancel_order'],
  ])
  expect(marks(await search.search({ query: 'cancel order A-1042', limit: 2 }))).toEqual([])
})

it('never brings one that is hidden, filtered out or already held', async () => {
  const search = await shop({ requires: ['secret', 'held', 'filtered'] }, [
    tool('secret', '', { source: 'shop', scopes: ['ops'] }),
    tool('held', '', { source: 'shop' }),
    tool('filtered', '', { source: 'other' }),
  ])
  const reply = await search.search({ query, exclude: ['held'], filter: { sources: ['shop'] } })
  expect(JSON.stringify(reply)).not.toMatch(/secret|held|filtered/)
})

it('finds a lookup by the API’s paths, whatever it is called', async () => {
  const parameters = [{ name: 'ref', in: 'path', required: true, schema: { type: 'string' } }]
  const paths = {
    '/stays': { get: { operationId: 'overview', summary: 'Every stay at the kennel' } },
    '/stays/{ref}/end': {
      parameters,
      post: { operationId: 'checkOut', summary: 'Check a dog out of the kennel' },
    },
  }
  const search = await searchOver(undefined, {
    catalog: join(folderWith({ 'api.json': { openapi: '3.1.0', paths } }), 'api.json'),
  })
  expect(marks(await search.search('check Rex out'))).toEqual([['overview', 'checkOut']])
})

it('finds a lookup by what it says that it lists', async () => {
  const channel = { type: 'string', description: 'ID of the channel.' }
  const search = await searchOver([
    tool('conversations_archive', 'Archives a channel.', {
      inputSchema: { type: 'object', properties: { channel } },
    }),
    tool('conversations_list', 'Lists all channels in a team.'),
    tool('pins_list', 'Lists items pinned to a channel.'),
  ])
  expect(marks(await search.search('archive the offsite channel'))).toEqual([
    ['conversations_list', 'conversations_archive'],
  ])
})

it('lets no guess displace a runner-up that is nearly as good as the best tool', async () => {
  const twin = (name) =>
    tool(name, 'Cancel an order.', { source: 'shop', inputSchema: takes('orderId') })
  const search = await searchOver([
    twin('cancel_order'),
    twin('order_cancel'),
    tool('list_orders', 'List purchases.', { source: 'shop' }),
  ])
  expect(namesOf(await search.search({ query, limit: 2 })).sort()).toEqual([
    'shop__cancel_order',
    'shop__order_cancel',
  ])
})

it.each(['find_and_delete_orders', 'delete_order_list', 'find_or_create_order'])(
  'never takes %s for a lookup',
  async (name) => {
    const search = await searchOver([
      tool('get_order', 'Get an order.', { inputSchema: takes('order_id') }),
      tool(name),
    ])
    expect(
      (await search.search('show that order')).tools.filter((it) => it.prerequisiteOf),
    ).toEqual([])
  },
)
