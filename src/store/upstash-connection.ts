import { lazyAsync } from '../common/async.js'
import { messageOf, ToolsiftError } from '../common/errors.js'

export type Command = [name: string, ...args: (string | number)[]]

export interface Connection {
  host: string
  /** Sends one command. A result that `fits` refuses counts as an outage. */
  send<Result>(command: Command, fits: (result: unknown) => result is Result): Promise<Result>
}

export interface ConnectionOptions {
  url: string
  token: string
  timeoutMs: number
  /** After a network error. One mends a kept-alive socket that the server has closed. */
  retries: 0 | 1
}

const REASON_LENGTH = 160
const NOT_UPSTASH = 'its reply is not one that Upstash gives'

/** The Upstash client with safe settings, and errors that are fit to log. */
export function connect({ timeoutMs, retries, ...given }: ConnectionOptions): Connection {
  const { url, token } = readCredentials(given)
  const client = lazyAsync(async () => {
    // This entry uses web-standard APIs only, so it suits Node too.
    const { Redis } = await import('@upstash/redis/cloudflare')
    return new Redis({
      url: url.href,
      token,
      // Only in the form of a function does a timeout throw; otherwise it looks like a miss.
      signal: () => AbortSignal.timeout(timeoutMs),
      retry: { retries, backoff: () => 0 },
      automaticDeserialization: false,
      enableAutoPipelining: false,
      responseEncoding: false,
      enableTelemetry: false,
    })
  })

  // No `cause`: the client's errors quote the whole command or reply.
  const unavailable = (reason: string) => {
    const safe = reason.replaceAll(token, '[token]').slice(0, REASON_LENGTH)
    return new ToolsiftError('store_unavailable', `Cannot use the store at ${url.host}: ${safe}`)
  }

  return {
    host: url.host,
    async send(command, fits) {
      const result = await (await client()).exec(command).catch((error: Error) => {
        if (error.name === 'TimeoutError') throw unavailable(`no reply within ${timeoutMs} ms`)
        if (error.name === 'UpstashJSONParseError') throw unavailable(NOT_UPSTASH)
        throw unavailable(messageOf(error).split(/, (?:command was|with args)/, 1)[0]!)
      })
      if (!fits(result)) throw unavailable(NOT_UPSTASH)
      return result
    },
  }
}

/** The messages repeat neither value: a `rediss://` address holds the password. */
function readCredentials(given: { url?: string; token?: string }): { url: URL; token: string } {
  const address = given.url?.trim() ?? ''
  const token = given.token?.trim() ?? ''
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    const message = 'The Upstash URL must be the REST one, as in https://name.upstash.io.'
    throw new ToolsiftError('store_unavailable', message)
  }
  if (!/^[\w+/=.~-]+$/.test(token)) {
    const message = 'The Upstash token is empty, or holds a space, a quote or the like.'
    throw new ToolsiftError('store_unavailable', message)
  }
  return { url, token }
}
