import ky, { HTTPError } from 'ky'
import * as z from 'zod'
import { withDeadline } from '../common/deadline.js'
import { messageOf } from '../common/errors.js'
import { validate } from '../common/validate.js'
import { limitedFetch } from '../sources/download.js'
import { redactor } from '../sources/secrets.js'

export interface LlmOptions {
  /** The model's name at its provider. */
  llm: string
  provider?: keyof typeof PROVIDERS
  url?: string
  /** In seconds, for one question with its retries. */
  timeout: number
}

export interface Llm {
  /** Where questions go, without any key that the URL holds. */
  address: string
  ask(instructions: string, question: string, signal: AbortSignal): Promise<string>
}

/** The endpoint is wrong, refuses the key or is down, so other questions would fail too. */
export class LlmUnusable extends Error {}

const REPLY_BYTES = 1024 * 1024
const ERROR_SHOWN = 300
const RETRIED = [408, 429, 500, 502, 503, 504, 529]
/** These may be about one question alone: too long, filtered, or too much for the server. */
const QUESTION_FAILED = [400, 408, 413, 422, 500, 502, 504]

const PROVIDERS = {
  openai: {
    url: 'https://api.openai.com/v1',
    path: '/chat/completions',
    variable: 'OPENAI_API_KEY',
    headers: (key?: string) => ({ authorization: key && `Bearer ${key}` }),
    body: (system: string, user: object) => ({
      messages: [{ role: 'system', content: system }, user],
    }),
    reply: z
      .object({ choices: z.array(z.object({ message: z.object({ content: z.string() }) })).min(1) })
      .transform(({ choices }) => choices[0]!.message.content),
  },
  anthropic: {
    url: 'https://api.anthropic.com',
    path: '/v1/messages',
    variable: 'ANTHROPIC_API_KEY',
    headers: (key?: string) => ({ 'x-api-key': key, 'anthropic-version': '2023-06-01' }),
    body: (system: string, user: object) => ({ system, messages: [user], max_tokens: 2048 }),
    reply: z
      .object({ content: z.array(z.object({ text: z.string().optional() })) })
      .transform(({ content }) => content.map(({ text }) => text).join('')),
  },
}

/** A chat model at Anthropic, or at any endpoint that speaks OpenAI's Chat Completions. */
export function openLlm({ llm: model, provider: named, url: given, timeout }: LlmOptions): Llm {
  const provider =
    PROVIDERS[named ?? (!given && model.startsWith('claude') ? 'anthropic' : 'openai')]
  const url = new URL(
    validate(z.url({ protocol: /^https?$/ }), given ?? provider.url, 'invalid_request', '--url'),
  )
  if (url.username || url.password)
    throw new Error('--url must not hold a login. Put the key in TOOLSIFT_LLM_KEY.')
  const base = url.pathname.replace(/\/+$/, '')
  url.pathname = base.endsWith(provider.path)
    ? base
    : (base + provider.path).replace('/v1/v1/', '/v1/')
  const address = url.origin + url.pathname
  // A provider's own key goes to that provider alone.
  const key =
    (process.env.TOOLSIFT_LLM_KEY || (given ? '' : process.env[provider.variable]))?.trim() ||
    undefined
  // A short key is a placeholder, such as `ollama`, and may be a word that a reply rightly holds.
  const hide = redactor(
    new Map([key ?? [], ...url.searchParams.values()].flat().map((it) => [it, '[hidden]'])),
    8,
  )

  async function explain(error: unknown): Promise<never> {
    if (!(error instanceof HTTPError))
      throw new LlmUnusable(hide(`Cannot reach ${address}: ${messageOf(error)}`))
    const { status } = error.response
    const said = hide(await error.response.text())
      .replace(/\s+/g, ' ')
      .slice(0, ERROR_SHOWN)
    const hint =
      !key && [401, 403].includes(status)
        ? ` Set ${given ? 'TOOLSIFT_LLM_KEY' : provider.variable}.`
        : ''
    const message = `${address} answered HTTP ${status}: ${said}${hint}`
    throw QUESTION_FAILED.includes(status) ? new Error(message) : new LlmUnusable(message)
  }

  return {
    address,
    ask: (instructions, question, outer) =>
      withDeadline({ timeoutMs: 1000 * timeout, signal: outer }, async (signal) => {
        const response = await ky
          .post(url, {
            json: { model, ...provider.body(instructions, { role: 'user', content: question }) },
            headers: provider.headers(key),
            retry: { limit: 4, methods: ['post'], statusCodes: RETRIED, afterStatusCodes: RETRIED },
            // A redirect could carry the key to another host.
            redirect: 'manual',
            timeout: false,
            signal,
            fetch: (request, init) => limitedFetch(request, init, REPLY_BYTES),
          })
          .catch(explain)
        // A server may echo the key, and what it says goes into warnings and a committed file.
        const reply = provider.reply.safeParse(JSON.parse(hide(await response.text())))
        if (!reply.success) throw new Error('its reply holds no text')
        return reply.data
      }),
  }
}
