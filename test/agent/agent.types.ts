/** Checked by `npm run typecheck`, and never run. */
import type Anthropic from '@anthropic-ai/sdk'
import { generateText, type LanguageModel, streamText, ToolLoopAgent } from 'ai'
import type OpenAI from 'openai'
import type { ToolSearch } from 'toolsift'
import { createToolSearch } from 'toolsift'
import { createToolbox, defineTool, exportCatalog, type ToolContext } from 'toolsift/agent'
import { forAiSdk } from 'toolsift/ai-sdk'
import { forAnthropic, forAnthropicInline } from 'toolsift/anthropic'
import { createClient } from 'toolsift/client'
import { forOpenAIChat, forOpenAIResponses } from 'toolsift/openai'
import * as z from 'zod'

interface Shop {
  orders: { place(bags: number): Promise<string> }
  clock: Date
}
declare const shop: Shop
declare const search: ToolSearch

const order = defineTool({
  name: 'order',
  description: '',
  input: z.object({ bags: z.number().default(1) }),
  approval: ({ bags }) => bags > 10,
  run: ({ bags }, { services }: ToolContext<Shop>) => services.orders.place(bags),
})
const plain = defineTool({
  name: 'plain',
  description: '',
  input: { type: 'object' },
  run: (it) => it.id,
})
const tools = [order, plain]

;(await order.invoke({}, { services: { orders: shop.orders } })) satisfies string
// @ts-expect-error The argument has the wrong type.
await order.invoke({ bags: 'two' })
// @ts-expect-error The input has no such field.
defineTool({ name: '', description: '', input: z.object({ n: z.int() }), run: ({ bags }) => bags })
// @ts-expect-error A tool needs services that are not given.
await createToolbox({ tools })
// @ts-expect-error A tool needs more services than are given.
await createToolbox({ tools, services: { clock: shop.clock } })

await createToolSearch({ tools })
exportCatalog(tools)
await createToolbox({ tools: [plain], search: createClient({ url: '' }) })
const toolbox = await createToolbox({
  tools,
  search,
  services: shop,
  middleware: [(call, next) => (call.services.clock.getHours() < 18 ? next() : 'Closed.')],
})

declare const model: LanguageModel
const settings = await forAiSdk(toolbox, { messages: 'Hello' })
await generateText({ model, ...settings })
streamText({ model, ...settings })
const { messages: _, ...agentSettings } = settings
new ToolLoopAgent({ model, ...agentSettings })

declare const anthropic: Anthropic
declare const messages: Anthropic.MessageParam[]
declare const betaMessages: Anthropic.Beta.BetaMessageParam[]
const head = { model: '', max_tokens: 1 }
await anthropic.messages.create({
  ...head,
  messages,
  tools: await forAnthropic(toolbox).tools(messages),
})
await anthropic.beta.messages.create({
  ...head,
  messages: (await forAnthropicInline(toolbox).respond(betaMessages)).results,
  tools: await forAnthropicInline(toolbox).tools(betaMessages),
})

declare const openai: OpenAI
await openai.responses.create({
  input: (await forOpenAIResponses(toolbox).respond([])).results,
  tools: await forOpenAIResponses(toolbox).tools([]),
})
await openai.chat.completions.create({
  model: '',
  messages: (await forOpenAIChat(toolbox).respond([])).results,
  tools: await forOpenAIChat(toolbox).tools([]),
})
