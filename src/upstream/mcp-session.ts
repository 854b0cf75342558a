import {
  Client,
  ProtocolError,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client'
import { VERSION } from '../common/version.generated.js'
import { endsWithin } from '../common/wait.js'
import { untilAborted } from './abort.js'
import type { McpAddress } from './address.js'
import { limitedFetch } from './download.js'
import type { ProcessTransport } from './process-transport.js'

/** One handshake's worth of a connection. */
export interface McpSession {
  client: Client
  /** The better explanation of a failed request, if the server's process has ended. */
  explain(error: unknown): unknown
  close(): Promise<void>
}

/** What a server from before streamable HTTP answers to a POST. */
const REFUSES_POST = [400, 404, 405]
const GOODBYE_MS = 1000
/** Signals do the timing. This is the longest that a timer can wait. */
export const NO_TIMEOUT = 2 ** 31 - 1

/** Connects in whichever revision of the protocol the server speaks. */
export async function openSession(address: McpAddress, signal: AbortSignal): Promise<McpSession> {
  if ('command' in address) {
    const { processTransport } = await import('./process-transport.js')
    // Many servers exit or stay silent when asked for their revision, so the old handshake is first.
    return shakeHands(processTransport(address), 'legacy', signal).catch((error: unknown) => {
      if (!(error instanceof ProtocolError)) throw error
      return shakeHands(processTransport(address), 'auto', signal)
    })
  }

  const url = new URL(address.url)
  const options = { requestInit: { headers: address.headers }, fetch: limitedFetch }
  const overSse = () => shakeHands(new SSEClientTransport(url, options), 'legacy', signal)
  if (address.type === 'sse') return overSse()
  const streamable = new StreamableHTTPClientTransport(url, options)
  return shakeHands(streamable, 'auto', signal).catch((error: unknown) => {
    const mayBeSse = error instanceof SdkHttpError && REFUSES_POST.includes(error.status)
    if (address.type || !mayBeSse) throw error
    return overSse().catch(() => Promise.reject(error))
  })
}

async function shakeHands(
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
      const epitaph = transport.epitaph?.()
      return epitaph ? new Error(epitaph) : error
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
    await untilAborted(client.connect(transport, { signal, timeout: NO_TIMEOUT }), signal)
    return session
  } catch (error) {
    const explained = session.explain(error)
    await transport.close()
    throw explained
  }
}
