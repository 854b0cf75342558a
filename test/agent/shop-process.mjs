// One run of an agent on the built package. It keeps its conversation in ./saved.json, and if that
// is there, approves what was pending.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createAnthropic } from '@ai-sdk/anthropic'
import Anthropic from '@anthropic-ai/sdk'
import { generateText } from 'ai'
import { createToolbox, defineTool } from 'toolsift/agent'
import { forAiSdk } from 'toolsift/ai-sdk'
import { forAnthropic } from 'toolsift/anthropic'
import { createClient } from 'toolsift/client'
import * as z from 'zod'

const [sdk, providerUrl, searchUrl] = process.argv.slice(2)
const orderBeans = defineTool({
  name: 'order_beans',
  description: 'Order coffee beans from the supplier.',
  input: z.object({ bags: z.number() }),
  approval: true,
  run: ({ bags }) => appendFileSync('orders', `${bags} bags\n`),
})
const search = createClient({ url: searchUrl })
const toolbox = await createToolbox({ tools: [orderBeans], search, bypass: 0 })

const RUNS = {
  async anthropic(messages, approved) {
    const client = new Anthropic({ baseURL: providerUrl, apiKey: 'test' })
    const agent = forAnthropic(toolbox)
    const decisions = approved.map((id) => ({ id, approved: true }))
    messages.push(...(await agent.respond(messages, { decisions })).results)
    for (;;) {
      const tools = await agent.tools(messages)
      const reply = await client.messages.create({
        model: 'claude',
        max_tokens: 99,
        tools,
        messages,
      })
      messages.push({ role: 'assistant', content: reply.content })
      const { results, pending } = await agent.respond(messages)
      if (results.length === 0) return pending.map(({ id }) => id)
      messages.push(...results)
    }
  },

  async ai(messages, approved) {
    const type = 'tool-approval-response'
    const content = approved.map((approvalId) => ({ type, approvalId, approved: true }))
    if (content.length > 0) messages.push({ role: 'tool', content })
    const model = createAnthropic({ baseURL: `${providerUrl}/v1`, apiKey: 'test' })('claude')
    const result = await generateText({
      model,
      ...(await forAiSdk(toolbox, { messages, approvalSecret: 'shared' })),
    })
    messages.push(...result.responseMessages)
    return result.content.flatMap(({ approvalId }) => approvalId ?? [])
  },
}

const { messages, pending } = existsSync('saved.json')
  ? JSON.parse(readFileSync('saved.json', 'utf8'))
  : { messages: [{ role: 'user', content: 'Order two bags of beans.' }], pending: [] }
writeFileSync(
  'saved.json',
  JSON.stringify({ pending: await RUNS[sdk](messages, pending), messages }),
)
