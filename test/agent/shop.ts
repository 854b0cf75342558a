import * as z from 'zod'
import { createToolbox, defineTool, ToolsiftError } from '../../src/agent/index.js'
import { searchOver } from '../support/search.js'

const simple = (name, description, rest = {}) =>
  defineTool({ name, description, run: () => `${name} ran`, ...rest })

export const SHOP_TOOLS = [
  defineTool({
    name: 'get_weather',
    description: 'Get the weather forecast for a city.',
    category: 'Weather',
    input: z.object({ city: z.string() }),
    run: ({ city }) => ({ city, sky: 'drizzle' }),
  }),
  defineTool({
    name: 'order_beans',
    description: 'Order coffee beans from the supplier.',
    category: 'Purchasing',
    input: z.object({ bags: z.number() }),
    approval: true,
    run: ({ bags }, { services }) => `order ${services.ran.push({ bags })}`,
  }),
  defineTool({
    name: 'print_label',
    description: 'Print a shipping label for a parcel.',
    input: {
      anyOf: [
        { type: 'object', properties: { id: { type: 'number' } }, required: ['id'] },
        { type: 'object', properties: { 'lines[]': { type: 'array' } }, required: ['lines[]'] },
      ],
    },
    run: (input, { services }) => `label ${services.ran.push(input)}`,
  }),
  simple('send_email', 'Send an email message.'),
  simple('play_music', 'Play a song on the speakers.'),
  simple('book table!', 'Reserve a restaurant table.'),
]

export const without = (name) => SHOP_TOOLS.filter((tool) => tool.name !== name)

/** A toolbox whose searches load one tool each, and whose search can be taken down or replaced. */
export async function shop({ tools = SHOP_TOOLS, indexed = tools, down = false, ...options } = {}) {
  const world = { down, search: await searchOver(indexed), ran: [], errors: [] }
  const through =
    (method) =>
    async (...args) => {
      if (world.down) throw new ToolsiftError('search_unavailable', 'No answer.')
      return world.search[method](...args)
    }
  const toolbox = await createToolbox({
    tools,
    search: {
      search: through('search'),
      listTools: through('listTools'),
      loadTools: through('loadTools'),
    },
    services: { ran: world.ran },
    onError: (error) => world.errors.push(error),
    bypass: 0,
    limit: 1,
    ...options,
  })
  return Object.assign(world, { toolbox })
}

export const find = (query) => ({ search_tools: { query } })
export const stored = (value) => JSON.parse(JSON.stringify(value))
