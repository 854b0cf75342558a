import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import { serve } from '@hono/node-server'
import { hasCode } from '../common/errors.js'

/** Starts a server and returns its address. */
export async function listen(
  fetch: (request: Request) => Response | Promise<Response>,
  { host, port }: { host: string; port: number },
): Promise<string> {
  const server = serve({ fetch, port, hostname: host })
  await once(server, 'listening').catch((cause: unknown) => {
    throw hasCode(cause, 'EADDRINUSE')
      ? new Error(`Port ${port} is in use. Choose another with --port.`, { cause })
      : cause
  })
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`
}
