/** A streaming assistant that starts with `search_tools` alone, and loads tools as it needs them. */
import { type ModelMessage, streamText } from 'ai'
import { createToolSearch } from 'toolsift'
import { createToolbox, defineTool, ToolError } from 'toolsift/agent'
import { forAiSdk } from 'toolsift/ai-sdk'
import * as z from 'zod'
import { logTools } from './converse.js'
import { chooseModel } from './model.js'

// Made-up figures, so that the example needs no outside service.
const PRICES: Record<string, number> = { ACME: 142.5, INITECH: 38.2 }
const PER_DOLLAR = { USD: 1, EUR: 0.92, JPY: 151 }
const currency = z.enum(['USD', 'EUR', 'JPY'])

const tools = [
  defineTool({
    name: 'get_weather',
    description: 'Get the current weather in a city.',
    category: 'Weather',
    input: z.object({ city: z.string() }),
    run: ({ city }) => `${city}: 18 °C, light rain`,
  }),
  defineTool({
    name: 'get_time',
    description: 'Get the current time in a time zone.',
    category: 'Time',
    input: z.object({ timeZone: z.string().describe('Such as Europe/Oslo') }),
    run: ({ timeZone }) => new Date().toLocaleTimeString('en-GB', { timeZone }),
  }),
  defineTool({
    name: 'convert_temperature',
    description: 'Convert a temperature between Celsius and Fahrenheit.',
    category: 'Units',
    input: z.object({ degrees: z.number(), to: z.enum(['C', 'F']) }),
    run: ({ degrees, to }) =>
      `${(to === 'F' ? degrees * 1.8 + 32 : (degrees - 32) / 1.8).toFixed(1)} °${to}`,
  }),
  defineTool({
    name: 'get_stock_price',
    description: 'Get the latest price of a stock, in US dollars.',
    category: 'Finance',
    input: z.object({ symbol: z.string().toUpperCase() }),
    run({ symbol }) {
      if (symbol in PRICES) return `${PRICES[symbol]} USD`
      throw new ToolError(`Unknown symbol. Try one of ${Object.keys(PRICES).join(', ')}.`)
    },
  }),
  defineTool({
    name: 'convert_currency',
    description: 'Convert an amount of money to another currency.',
    category: 'Finance',
    input: z.object({ amount: z.number(), from: currency, to: currency }),
    run: ({ amount, from, to }) =>
      `${((amount / PER_DOLLAR[from]) * PER_DOLLAR[to]).toFixed(2)} ${to}`,
  }),
]

const model = chooseModel([
  ['search_tools', { query: 'current weather in a city' }],
  ['get_weather', { city: 'Tokyo' }],
  '{result}.',
  ['search_tools', { query: 'convert Celsius to Fahrenheit' }],
  ['convert_temperature', { degrees: 18, to: 'F' }],
  'That is {result}.',
  ['search_tools', { query: 'current time in a time zone' }],
  ['get_time', { timeZone: 'Asia/Tokyo' }],
  'It is {result} there.',
  ['search_tools', { query: ['stock price', 'convert currency'] }],
  ['get_stock_price', { symbol: 'ACME' }],
  ['convert_currency', { amount: 142.5, from: 'USD', to: 'EUR' }],
  'One share costs {result}.',
  ['get_weather', { city: 'Oslo' }],
  '{result}.',
])

const search = await createToolSearch({ tools })
// Five tools would normally be given all at once, and one search could load them all.
const toolbox = await createToolbox({ tools, search, bypass: 0, limit: 2 })
const messages: ModelMessage[] = []

for (const content of [
  'What is the weather in Tokyo?',
  'What is that in Fahrenheit?',
  'What time is it there?',
  'What does a share of ACME cost in euros?',
  'And the weather in Oslo?',
]) {
  console.log(`\nUser: ${content}`)
  messages.push({ role: 'user', content })
  const result = streamText({
    model,
    ...(await forAiSdk(toolbox, { messages })),
    onLanguageModelCallStart: logTools,
  })
  for await (const part of result.stream) {
    if (part.type === 'text-start') process.stdout.write('Agent: ')
    if (part.type === 'text-delta') process.stdout.write(part.text)
    if (part.type === 'text-end') process.stdout.write('\n')
    if (part.type === 'error') throw part.error
  }
  messages.push(...(await result.responseMessages))
}
await search.close()
