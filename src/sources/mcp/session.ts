import {
  Client,
  ProtocolError,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client'
import { endsWithin, LONGEST_TIMER_MS, untilAborted } from '../../common/deadline.js'
import { VERSION } from '../../common/version.generated.js'
import { limitedFetch } from '../download.js'
import type { McpAddress } from '../resolve.js'
import type { ProcessTransport } from './process-transport.js'
import { tagText, untagText, withLines } from './wire.js'

/** A connection from one handshake until the server is lost. */
export interface McpSession {
  client: Client
  /** If the server's process has ended, gives that as the cause of a failed request. */
  explain(error: unknown): unknown
  close(): Promise<void>
}

/** What a server from before streamable HTTP answers to a POST. */
const REFUSES_POST = [400, 404, 405]
const GOODBYE_MS = 1000

/** Connects in whichever revision of the protocol the server speaks. */
export async function openSession(address: McpAddress, signal: AbortSignal): Promise<McpSession> {
  if ('command' in address) {
    const { processTransport } = await import('./process-transport.js')
    // Many servers exit or stay silent when asked for their revision, so the old handshake is first.
    return connectOver(processTransport(address), 'legacy', signal).catch((error: unknown) => {
      if (!(error instanceof ProtocolError)) throw error
      return connectOver(processTransport(address), 'auto', signal)
    })
  }

  const url = new URL(address.url)
  const options = {
    requestInit: { headers: address.headers },
    fetch: exactFetch,
    authProvider: address.bearer,
  }
  const overSse = () => connectOver(new SSEClientTransport(url, options), 'legacy', signal)
  if (address.type === 'sse') return overSse()
  const streamable = new StreamableHTTPClientTransport(url, options)
  return connectOver(streamable, 'auto', signal).catch((error: unknown) => {
    const mayBeSse = error instanceof SdkHttpError && REFUSES_POST.includes(error.status)
    if (address.type || !mayBeSse) throw error
    return overSse().catch(() => Promise.reject(error))
  })
}

async function connectOver(
  transport: Transport & Partial<ProcessTransport>,
  mode: 'legacy' | 'auto',
  signal: AbortSignal,
): Promise<McpSession> {
  signal.throwIfAborted()
  const client = new Client(
    { name: 'toolsift', version: VERSION },
    { versionNegotiation: { mode } },
  )
  const session: McpSession = {
    client,
    explain(error) {
      if (error instanceof ProtocolError) return error
      const exitMessage = transport.exitMessage?.()
      return exitMessage ? new Error(exitMessage) : error
    },
    async close() {
      if (transport instanceof StreamableHTTPClientTransport) {
        await endsWithin(
          GOODBYE_MS,
          transport.terminateSession().catch(() => {}),
        )
      }
      await transport.close()
    },
  }
  try {
    await untilAborted(client.connect(transport, { signal, timeout: LONGEST_TIMER_MS }), signal)
    return session
  } catch (error) {
    const explained = session.explain(error)
    await transport.close()
    throw explained
  }
}

/** An event's own fields are not JSON. */
const EVENT_FIELD = /^(id|event|retry)?:/

async function exactFetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const headers = [...new Headers(init.headers)].map(([name, value]): [string, string] => [
    name,
    untagText(value),
  ])
  const body = typeof init.body === 'string' ? untagText(init.body) : init.body
  const response = await limitedFetch(url, { ...init, headers, body })
  if (!response.ok) return response
  return withLines(response, (line) => (EVENT_FIELD.test(line) ? line : tagText(line)))
}
