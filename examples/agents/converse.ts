import { createInterface } from 'node:readline/promises'
import { generateText, type LanguageModel, type ModelMessage, type ToolApprovalResponse } from 'ai'
import type { Toolbox } from 'toolsift/agent'
import { forAiSdk } from 'toolsift/ai-sdk'

/** Answers one user message, and pauses for each call that needs approval. */
export async function converse(
  model: LanguageModel,
  toolbox: Toolbox,
  messages: ModelMessage[],
  text: string,
): Promise<void> {
  console.log(`\nUser: ${text}`)
  messages.push({ role: 'user', content: text })
  for (;;) {
    const result = await generateText({
      model,
      ...(await forAiSdk(toolbox, { messages })),
      onLanguageModelCallStart: logTools,
    })
    messages.push(...result.responseMessages)

    const answers: ToolApprovalResponse[] = []
    for (const part of result.content) {
      if (part.type !== 'tool-approval-request') continue
      const { toolName, input } = part.toolCall
      const approved = await confirm(`  Approve ${toolName} ${JSON.stringify(input)}? [y/N] `)
      answers.push({ type: 'tool-approval-response', approvalId: part.approvalId, approved })
    }
    if (answers.length === 0) return console.log(`Agent: ${result.text}`)
    messages.push({ role: 'tool', content: answers })
  }
}

export function logTools({ tools = [] }: { tools?: readonly Record<string, unknown>[] }): void {
  console.log(`  The model sees: ${tools.map(({ name }) => name).join(', ')}`)
}

/** Reads a line from the terminal or a pipe. The end of the input is a no. */
async function confirm(question: string): Promise<boolean> {
  process.stdout.write(question)
  const lines = createInterface({ input: process.stdin })
  const { value = '' } = await lines[Symbol.asyncIterator]().next()
  lines.close()
  if (!process.stdin.isTTY) console.log(value)
  return /^y/i.test(value)
}
