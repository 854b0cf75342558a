import { createAnthropic } from '@ai-sdk/anthropic'
import { createOpenAI } from '@ai-sdk/openai'
import Anthropic from '@anthropic-ai/sdk'
import { generateText, streamText } from 'ai'
import OpenAI from 'openai'
import { toResponseInputItems } from 'openai/lib/responses/ResponseInputItems'
import { forAiSdk } from '../../src/agent/adapters/ai-sdk.js'
import {
  forAnthropic,
  forAnthropicInline,
  INLINE_TOOLS_BETA,
} from '../../src/agent/adapters/anthropic.js'
import { forOpenAIChat, forOpenAIResponses } from '../../src/agent/adapters/openai.js'

/**
 * Each driver runs a conversation with a real SDK until the model answers or a call is pending, and
 * gives the pending calls. `decided` holds those of an earlier run, with `approved` added.
 */

const anthropic = (url) => new Anthropic({ baseURL: url, apiKey: 'test', maxRetries: 0 })
const openai = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'test', maxRetries: 0 })

const loop =
  (adapt, ask) =>
  async ({ url }, toolbox, messages, decided = []) => {
    const agent = adapt(toolbox)
    for (let resuming = decided.length > 0; ; resuming = false) {
      if (!resuming) messages.push(...(await ask(url, messages, await agent.tools(messages))))
      const { results, pending } = await agent.respond(messages, { decisions: decided })
      if (results.length === 0) return pending
      messages.push(...results)
    }
  }

const askClaude = (api, extra) => async (url, messages, tools) => {
  const request = { model: 'claude', max_tokens: 99, messages, tools, ...extra }
  return [{ role: 'assistant', content: (await api(anthropic(url)).create(request)).content }]
}

export const aiSdk =
  (generate, modelAt) =>
  async ({ url }, toolbox, messages, decided = []) => {
    const content = decided.map(({ id, approved }) => ({
      type: 'tool-approval-response',
      approvalId: id,
      approved,
    }))
    if (content.length > 0) messages.push({ role: 'tool', content })
    const result = await generate({
      model: modelAt({ baseURL: `${url}/v1`, apiKey: 'test' }),
      maxRetries: 0,
      maxOutputTokens: 99,
      ...(await forAiSdk(toolbox, { messages: [...messages] })),
    })
    messages.push(...(await result.responseMessages))
    return (await result.content)
      .filter(({ type }) => type === 'tool-approval-request')
      .map(({ approvalId, toolCall }) => ({
        id: approvalId,
        tool: toolCall.toolName,
        arguments: toolCall.input,
      }))
  }

const currentClaude = (settings) => createAnthropic(settings)('claude-fable-5-2')
const chatModel = (settings) => createOpenAI(settings).chat('gpt')

/** These keep `tools` fixed. */
export const FIXED = {
  'Anthropic by reference': loop(
    forAnthropic,
    askClaude((client) => client.messages),
  ),
  'Anthropic inline': loop(
    forAnthropicInline,
    askClaude((client) => client.beta.messages, { betas: [INLINE_TOOLS_BETA] }),
  ),
  'AI SDK with a current Claude': aiSdk(generateText, currentClaude),
  'OpenAI Responses': loop(forOpenAIResponses, async (url, input, tools) =>
    toResponseInputItems(
      (await openai(url).responses.create({ model: 'gpt', input, tools })).output,
    ),
  ),
}

/** These add to its end. */
export const GROWING = {
  'OpenAI Chat Completions': loop(forOpenAIChat, async (url, messages, tools) => [
    (await openai(url).chat.completions.create({ model: 'gpt', messages, tools })).choices[0]
      .message,
  ]),
  'AI SDK generateText': aiSdk(generateText, (settings) =>
    createAnthropic(settings)('claude-sonnet-4-20250514'),
  ),
  'AI SDK streamText': aiSdk(streamText, chatModel),
}
