import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  createMcpHandler,
  type Implementation,
  type InputRequiredResult,
  isInputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
  type Tool,
} from '@modelcontextprotocol/server'
import type { Caller } from '../access/caller.js'
import type { Audit } from '../common/audit.js'
import type { JsonObject } from '../common/json.js'
import { isObject } from '../common/json.js'
import { VERSION } from '../common/version.generated.js'
import { tagText, untagText, withLines } from '../sources/mcp/wire.js'

export interface McpCall {
  args: JsonObject
  /** Undefined stands for the search's own default caller. */
  caller: Caller | undefined
  request: ServerContext['mcpReq']
  /** Undefined for a 2025 client over HTTP, whose handshake no stateless server remembers. */
  client: ClientCapabilities | undefined
  audit: Audit
  /** The sources whose instructions this connection has been given. Over HTTP, each request is a connection. */
  instructed: Set<string>
}

export interface McpTool {
  definition: Tool
  answer(call: McpCall): Promise<CallToolResult | InputRequiredResult>
}

/** What one endpoint offers, over any transport. Its tools are fixed, since a search may not change them. */
export interface McpEndpoint {
  tools: readonly McpTool[]
  instructions(caller: Caller | undefined): Promise<string>
  /** It runs tools. That also keeps it from being a source of toolsift's, and so of its own. Default: false. */
  isGateway?: boolean
}

/** The name that toolsift gives itself, both as a server and as a client. */
const NAME = 'toolsift'

export const textResult = (text: string): CallToolResult => ({ content: [{ type: 'text', text }] })
export const errorResult = (text: string): CallToolResult => ({
  ...textResult(text),
  isError: true,
})

/** Serves one connection over stdio, or one request over HTTP. */
export function createServer(
  { tools, isGateway }: McpEndpoint,
  caller: Caller | undefined,
  instructions: string | undefined,
  audit: Audit,
): Server {
  const instructed = new Set<string>()
  const server = new Server(
    { name: NAME, version: VERSION },
    { capabilities: { tools: {} }, instructions },
  )
  server.setRequestHandler('tools/list', (_, { mcpReq: request }) => {
    const client =
      declared<Implementation>(request, CLIENT_INFO_META_KEY) ?? server.getClientVersion()
    if (isGateway && client?.name === NAME) {
      const message = 'This server is a toolsift gateway, which cannot be a source.'
      throw new ProtocolError(ProtocolErrorCode.InvalidRequest, message)
    }
    return { tools: tools.map((it) => it.definition) }
  })
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq: request }) => {
    const tool = tools.find(({ definition }) => definition.name === params.name)
    if (!tool) {
      audit({ action: 'call', tool: params.name, outcome: 'unavailable' }, performance.now())
      const names = tools.map(({ definition }) => definition.name).join(', ')
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `The only tools here are ${names}.`)
    }
    const client =
      declared<ClientCapabilities>(request, CLIENT_CAPABILITIES_META_KEY) ??
      server.getClientCapabilities()
    const result = await tool.answer({
      args: params.arguments ?? {},
      caller,
      request,
      client,
      audit,
      instructed,
    })
    // An upstream's result may be of a newer revision than this client speaks.
    return isInputRequiredResult(result) ? result : server.projectCallToolResult(result, undefined)
  })
  return server
}

/** What a 2026 client says of itself with each request. A 2025 client says it in the handshake. */
function declared<Value>(request: McpCall['request'], key: string): Value | undefined {
  return (request.envelope as Record<string, Value> | undefined)?.[key]
}

const LONGEST_BATCH = 100
/** The requests whose replies carry the instructions. */
const GREETINGS: unknown[] = ['initialize', 'server/discover']

/** What the HTTP app knows of a request, whose caller it has authenticated. */
export interface McpRequest {
  request: Request
  caller: Caller | undefined
  /** Counts one more request against the caller's rate limit, and throws past it. */
  countAgain(): Promise<unknown>
  /** Says that the request's searches and calls will be audited one by one. */
  auditApart(): Audit
}

/** Answers one HTTP request, of any revision, and keeps nothing. */
export async function answerOverHttp(
  endpoint: McpEndpoint,
  { request, caller, countAgain, auditApart }: McpRequest,
): Promise<Response> {
  // What is not JSON is left for the SDK to refuse in the protocol's own words.
  const parsedBody: unknown = await request
    .clone()
    .text()
    .then((text) => JSON.parse(endpoint.isGateway ? tagText(text) : text))
    .catch(() => undefined)
  // A 2025 client may send a batch. The SDK refuses one that is too long.
  const batch = Array.isArray(parsedBody) && parsedBody.length <= LONGEST_BATCH ? parsedBody : []
  for (const _ of batch.filter((it) => isObject(it) && 'id' in it && 'method' in it).slice(1))
    await countAgain()
  const greets = isObject(parsedBody) && GREETINGS.includes(parsedBody.method)
  const calls = [parsedBody]
    .flat()
    .filter((it) => isObject(it) && it.method === 'tools/call') as JsonObject[]
  const audit = calls.length > 0 ? auditApart() : () => {}
  // The SDK refuses these before any tool hears of them.
  for (const _ of calls.filter(
    ({ params }) =>
      !isObject(params) || typeof params.name !== 'string' || !isObject(params.arguments ?? {}),
  ))
    audit({ action: 'call', outcome: 'invalid_request' }, performance.now())
  const serve = async () =>
    createServer(endpoint, caller, greets ? await endpoint.instructions(caller) : undefined, audit)
  // The tools never change, and an open stream would hold a Lambda until it timed out.
  const response = await createMcpHandler(serve, { maxSubscriptions: 0 }).fetch(request, {
    parsedBody,
  })
  return endpoint.isGateway ? withLines(response, untagText) : response
}
