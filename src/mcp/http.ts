import { createMcpHandler } from '@modelcontextprotocol/server'
import type { Caller } from '../access/caller.js'
import { isObject } from '../common/json.js'
import { createServer, type McpEndpoint } from './server.js'

/** The requests whose replies carry the instructions. */
const GREETINGS: unknown[] = ['initialize', 'server/discover']

/** Answers one HTTP request, of any revision, and keeps nothing. The caller has been authenticated. */
export async function answerOverHttp(
  endpoint: McpEndpoint,
  request: Request,
  caller: Caller | undefined,
): Promise<Response> {
  // What is not JSON is left for the SDK to refuse in the protocol's own words.
  const parsedBody: unknown = await request
    .clone()
    .json()
    .catch(() => undefined)
  const greets = isObject(parsedBody) && GREETINGS.includes(parsedBody.method)
  const serve = async () =>
    createServer(endpoint, caller, greets ? await endpoint.instructions(caller) : undefined)
  // The tools never change, and an open stream would hold a Lambda until it timed out.
  return createMcpHandler(serve, { maxSubscriptions: 0 }).fetch(request, { parsedBody })
}
