/** Three kinds of tool: a pure calculation, a lookup through a service, and an order to approve. */
import type { ModelMessage } from 'ai'
import {
  createToolbox,
  defineTool,
  type Middleware,
  type ToolContext,
  ToolError,
} from 'toolsift/agent'
import * as z from 'zod'
import { converse } from './converse.js'
import { chooseModel } from './model.js'

interface Shop {
  inventory: Map<string, number>
  orders: { place(sku: string, bags: number): Promise<string> }
}

const brewRatio = defineTool({
  name: 'brew_ratio',
  description: 'Work out the grams of coffee for an amount of water.',
  input: z.object({ waterMl: z.number().positive(), ratio: z.number().positive().default(16) }),
  run: ({ waterMl, ratio }) => `${(waterMl / ratio).toFixed(1)} g`,
})

const checkStock = defineTool({
  name: 'check_stock',
  description: 'Count the bags of a coffee that are in stock.',
  input: z.object({ sku: z.string() }),
  run({ sku }, { services: { inventory } }: ToolContext<Shop>) {
    if (inventory.has(sku)) return `${inventory.get(sku)} bags`
    throw new ToolError(`There is no such coffee. We stock ${[...inventory.keys()].join(', ')}.`)
  },
})

const orderBeans = defineTool({
  name: 'order_beans',
  description: 'Order coffee beans from the supplier.',
  input: z.object({ sku: z.string(), bags: z.number().int().positive() }),
  approval: true,
  run: ({ sku, bags }, { services }: ToolContext<Shop>) => services.orders.place(sku, bags),
})

const audit: Middleware = (call, next) => {
  console.log(`  Running ${call.tool.name} ${JSON.stringify(call.arguments)}`)
  return next()
}

const services: Shop = {
  inventory: new Map([
    ['house-blend', 14],
    ['ethiopia-guji', 2],
  ]),
  orders: { place: async (sku, bags) => `Ordered ${bags} bags of ${sku}.` },
}

const model = chooseModel([
  ['brew_ratio', { waterMl: 1000 }],
  'Use {result}.',
  ['check_stock', { sku: 'ethiopia-guji' }],
  'We have {result}.',
  ['order_beans', { sku: 'ethiopia-guji', bags: 10 }],
  '{result}',
])

// Three tools need no search.
const tools = [brewRatio, checkStock, orderBeans]
const toolbox = await createToolbox({ tools, services, middleware: [audit] })
const messages: ModelMessage[] = []

await converse(model, toolbox, messages, 'How much coffee for a litre of water?')
await converse(model, toolbox, messages, 'How much ethiopia-guji is left?')
await converse(model, toolbox, messages, 'Order ten more bags.')
