import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import {
  bindsThinking,
  readAnthropic,
  readChat,
  readResponses,
  signatureOf,
} from './provider-rules.js'

/** Serves `handle` on loopback until the test ends, and gives the address. */
export async function listening(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return `http://127.0.0.1:${server.address().port}`
}

const anthropicReply = ({ text, calls }, request) => ({
  id: 'msg',
  type: 'message',
  role: 'assistant',
  content: [
    ...(bindsThinking(request)
      ? [{ type: 'thinking', thinking: 'Hm.', signature: signatureOf(request) }]
      : []),
    ...(text ? [{ type: 'text', text }] : calls.map((call) => ({ type: 'tool_use', ...call }))),
  ],
  stop_reason: text ? 'end_turn' : 'tool_use',
  usage: { input_tokens: 1, output_tokens: 1 },
})

const responsesReply = ({ text, calls }) => ({
  id: 'resp',
  object: 'response',
  output: text
    ? [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }]
    : calls.map(({ id, name, input }) =>
        name === 'search_tools'
          ? { type: 'tool_search_call', call_id: id, execution: 'client', arguments: input }
          : { type: 'function_call', call_id: id, name, arguments: JSON.stringify(input) },
      ),
})

function chatReply({ text, calls }, { stream }) {
  const tool_calls = calls?.map(({ id, name, input }, index) => ({
    index,
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
  }))
  const message = { role: 'assistant', content: text ?? null, tool_calls }
  const finish_reason = text ? 'stop' : 'tool_calls'
  return {
    id: 'chat',
    choices: [{ index: 0, [stream ? 'delta' : 'message']: message, finish_reason }],
  }
}

const APIS = {
  '/v1/messages': { read: readAnthropic, write: anthropicReply },
  '/v1/responses': { read: readResponses, write: responsesReply },
  '/v1/chat/completions': { read: readChat, write: chatReply },
}

/**
 * Stands in for Anthropic and OpenAI. Each request takes the next move of `script`: a text, or
 * `{ tool: input }` for calls. It answers 400 if a rule is broken, or if the move needs a tool that
 * the model cannot see.
 */
export async function startProvider(script = []) {
  const requests = []
  let callCount = 0
  const url = await listening(async (request, response) => {
    const body = await json(request)
    const { read, write } = APIS[request.url.split('?')[0]]
    response.setHeader('content-type', 'application/json')
    try {
      const visible = read(body, request.headers)
      requests.push({ body, visible, text: JSON.stringify(body.messages ?? body.input) })
      const move = script.shift()
      const calls = Object.entries(typeof move === 'string' ? {} : move).map(([name, input]) => {
        if (!visible.includes(name)) throw new Error(`the model cannot see ${name}: ${visible}`)
        return { id: `call_${++callCount}`, name, input }
      })
      const reply = JSON.stringify(write(calls.length > 0 ? { calls } : { text: move }, body))
      if (body.stream) response.setHeader('content-type', 'text/event-stream')
      response.end(body.stream ? `data: ${reply}\n\ndata: [DONE]\n\n` : reply)
    } catch (error) {
      response.statusCode = 400
      response.end(
        JSON.stringify({
          type: 'error',
          error: { type: 'invalid_request_error', message: error.message },
        }),
      )
    }
  })
  return { url, requests, script }
}
