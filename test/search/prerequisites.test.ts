import { expect, it } from 'vitest'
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
