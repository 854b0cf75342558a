import { anthropic } from '@ai-sdk/anthropic'
import { openai } from '@ai-sdk/openai'
import { type LanguageModel, simulateStreamingMiddleware, wrapLanguageModel } from 'ai'
import { MockLanguageModelV4 } from 'ai/test'

/** What a scripted model does next: call a tool, or answer. `{result}` is the last tool result. */
export type Move = [tool: string, input: object] | string

/** A real model if a provider's key is set, and otherwise one that follows `script`. */
export function chooseModel(script: Move[]): LanguageModel {
  const { ANTHROPIC_API_KEY, OPENAI_API_KEY, MODEL } = process.env
  if (!ANTHROPIC_API_KEY && !OPENAI_API_KEY) {
    console.log('Model: scripted. Set ANTHROPIC_API_KEY or OPENAI_API_KEY for a real one.')
    return scripted(script)
  }
  const model = ANTHROPIC_API_KEY
    ? anthropic(MODEL ?? 'claude-haiku-4-5')
    : openai(MODEL ?? 'gpt-5.4-mini')
  console.log(`Model: ${model.modelId}`)
  return model
}

/** Only the model is scripted: it can call no tool that the real search has not loaded. */
function scripted(script: Move[]): LanguageModel {
  const usage = {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  }
  let moves = 0
  const model = new MockLanguageModelV4({
    async doGenerate({ prompt, tools = [] }) {
      const move = script[moves++] ?? 'The script has ended.'
      if (typeof move === 'string') {
        const results = prompt.flatMap((message) =>
          message.role === 'tool' ? message.content : [],
        )
        const output = results.findLast((part) => part.type === 'tool-result')?.output
        const result = output && 'value' in output ? String(output.value) : 'It was not approved.'
        const content = [{ type: 'text' as const, text: move.replace('{result}', () => result) }]
        return { content, finishReason: { unified: 'stop', raw: '' }, usage, warnings: [] }
      }
      const [toolName, input] = move
      if (!tools.some(({ name }) => name === toolName))
        throw new Error(`${toolName} is not loaded.`)
      const call = { toolCallId: `call_${moves}`, toolName, input: JSON.stringify(input) }
      const content = [{ type: 'tool-call' as const, ...call }]
      return { content, finishReason: { unified: 'tool-calls', raw: '' }, usage, warnings: [] }
    },
  })
  return wrapLanguageModel({ model, middleware: simulateStreamingMiddleware() })
}
