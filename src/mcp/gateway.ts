import { resolve } from 'node:path'
import type { Caller } from '../access/caller.js'
import { ANONYMOUS, narrowed } from '../access/caller.js'
import type { FailureCode } from '../call/outcome.js'
import { Refusal, ToolError } from '../call/outcome.js'
import type { ToolRunner } from '../call/runnable.js'
import { instructionsFor } from '../call/search-tool.js'
import type { OwnTools } from '../catalog/inputs.js'
import type { Audit } from '../common/audit.js'
import { endsWithin } from '../common/deadline.js'
import type { ErrorCode } from '../common/errors.js'
import { hasCode, messageOf, ToolsiftError } from '../common/errors.js'
import { withDigitStrings } from '../common/large-integers.js'
import { forShell } from '../common/reporting.js'
import { validate } from '../common/validate.js'
import type { Engine } from '../engine.js'
import type { CallReply, ToolResult } from '../schema/replies.js'
import type { AccessRequest } from '../schema/requests.js'
import { callRequest } from '../schema/requests.js'
import { startsWithSource } from '../tool/name.js'
import type { CallToolsOptions } from './call-tools.js'
import { CALL_READ_TOOL, CALL_TOOL, callTools } from './call-tools.js'
import type { Offer } from './find-tools.js'
import { createSearchEndpoint, describeDown, searchTools, sourcesSeenBy } from './find-tools.js'
import type { RunToolOptions } from './run-tool.js'
import { runTool } from './run-tool.js'
import type { McpEndpoint, McpRequest } from './server.js'
import { answerOverHttp } from './server.js'

export interface GatewayOptions
  extends Pick<CallToolsOptions, 'questions' | 'timeoutMs' | 'endsAt' | 'onError'> {
  /** For a catalog in this process: the config and files in force. */
  inputs?(): OwnTools
  /** For a published snapshot, which may hold tools that cannot run: what can. Only a caller with `run` may then run any. */
  upstream?(): Promise<ToolRunner>
  /** The flags with which `toolsift keys create` makes a key for this server. */
  keyFlags: string[]
  /** Hears what an administrator could do for a caller who was refused. */
  onAdvice(text: string): void
}

/** What an HTTP app needs in order to run tools. */
export interface Gateway {
  /** Its four tools, for a connection over stdio. */
  endpoint: McpEndpoint
  answerMcp(request: McpRequest): Promise<Response>
  /** A large integer in the arguments is a bigint, and in the result a string of digits. */
  callTool(request: unknown, caller: Caller, audit: Audit, signal: AbortSignal): Promise<CallReply>
  runnableSources(caller: Caller): Promise<string[]>
}

/** How long a handshake waits for the last snapshot, to name the sources that the caller may see. */
const HANDSHAKE_WAIT_MS = 500
const HOW_TO_CALL = `Run a tool that you found with ${CALL_READ_TOOL} or ${CALL_TOOL}, as its callWith says.`

const ERROR_CODES: Partial<Record<FailureCode, ErrorCode>> = {
  unavailable: 'not_found',
  invalid_arguments: 'invalid_request',
  timeout: 'call_timeout',
}

/** Two tools that search the engine, and two that run what it finds. */
export function createGateway(
  engine: Engine,
  { inputs, upstream, keyFlags, onAdvice, ...options }: GatewayOptions,
): Gateway {
  const { onError } = options
  const mayRun = (caller: Caller | undefined) => !upstream || caller?.run === true

  /** A caller from whom nothing is hidden can be told before the first snapshot. */
  async function sourcesFor(caller = ANONYMOUS): Promise<string[]> {
    if (!inputs) return runnableSources(caller).catch(() => [])
    const { config, tools } = inputs()
    const sources = config.sources.filter(({ disabled }) => !disabled)
    const guarded = [...sources, ...tools, ...config.overlays.map((it) => it.settings)]
    const scopes = guarded.flatMap(({ scopes = [] }) => scopes)
    if (!caller.profile && scopes.every((scope) => caller.scopes.includes(scope)))
      return sources.map(({ name }) => name)
    const seen = sourcesSeenBy(engine, caller)
    return (await endsWithin(HANDSHAKE_WAIT_MS, seen)) ? seen : []
  }

  async function runnableSources(caller: Caller): Promise<string[]> {
    const [{ sources }, runner] = await Promise.all([engine.search.status(caller), upstream?.()])
    return sources.map(({ name }) => name).filter((name) => runner?.sources.includes(name) ?? true)
  }

  async function currentOffer(): Promise<Offer> {
    const runner = await upstream?.()
    if (!runner) return { present }
    return { sources: runner.sources, present: (tool) => runner.resolve(tool) && present(tool) }
  }

  function howToAllow(tool: string, { id, scopes, profile }: Caller): string {
    const refusal = `${tool} did not run: each call needs the user's confirmation, and this client cannot ask for it.`
    if (id !== undefined || !inputs) {
      const grants = [
        ...(scopes.length > 0 ? ['--scopes', scopes.join()] : []),
        ...(profile ? ['--profile', profile] : []),
      ]
      const command = ['toolsift', 'keys', 'create', '--approve', tool, ...keyFlags, ...grants]
        .map(forShell)
        .join(' ')
      onAdvice(
        `${JSON.stringify(id)} cannot be asked to confirm ${tool}. If it does its own approving, give it a key from \`${command}\`, or a token whose toolsift_approve names the tool.`,
      )
      return `${refusal} Tell the user to ask an administrator to allow it.`
    }
    const { editor, file = '' } = inputs().config
    const where = editor
      ? `under "tools:" in the config that \`toolsift init --from ${resolve(file)}\` writes`
      : `at the end of "tools:" in ${resolve(file)}`
    return `${refusal} To allow it unasked, the user can add this line ${where}:\n  ${JSON.stringify(tool)}: { approval: false }`
  }

  /** A source that has never listed its tools makes each of them look missing. */
  async function findOrNameSource(name: string, caller: Caller, request?: AccessRequest) {
    const tool = await engine.findRunnable(name, caller, request)
    const down = tool ? [] : await engine.downSources(narrowed(caller, request?.scopes))
    const source = down.find((it) => !it.hasTools && startsWithSource(name, it.name))
    if (source) throw new ToolError(describeDown(source))
    return tool
  }
  const find: RunToolOptions['find'] = (...asked) =>
    findOrNameSource(...asked).catch((error: unknown) => {
      if (hasCode(error, 'not_found')) throw new Refusal('unavailable', messageOf(error))
      throw hasCode(error, 'no_snapshot') ? new ToolError(messageOf(error)) : error
    })

  function refuseUnlessMayRun(caller: Caller): void {
    if (mayRun(caller)) return
    throw new ToolsiftError(
      'forbidden',
      'Running tools here needs a key from `toolsift keys create --run`, or a token with toolsift_run.',
    )
  }

  const endpoint = {
    tools: [
      ...searchTools(engine, currentOffer, onError),
      ...callTools({ ...options, find, howToAllow }),
    ],
    instructions: async (caller?: Caller) => instructionsFor(HOW_TO_CALL, await sourcesFor(caller)),
    isGateway: true,
  }
  const searchOnly = createSearchEndpoint(engine, onError)

  return {
    endpoint,
    answerMcp: (request) => answerOverHttp(mayRun(request.caller) ? endpoint : searchOnly, request),
    async runnableSources(caller) {
      refuseUnlessMayRun(caller)
      return runnableSources(caller)
    },
    async callTool(request, sender, audit, signal) {
      refuseUnlessMayRun(sender)
      const {
        name,
        arguments: args,
        onBehalfOf,
        approved,
        ...access
      } = validate(callRequest, request, 'invalid_request')
      const caller = { ...sender, onBehalfOf }
      const outcome = await runTool(
        { ...options, find },
        { name, arguments: args, caller, access, isUnapproved: approved === false, audit, signal },
      )
      if (outcome.status === 'done') return withDigitStrings(outcome.output)
      if (outcome.status === 'pending')
        throw new ToolsiftError(
          'approval_required',
          approved === false
            ? `${outcome.request.tool} did not run: it needs approval here, and had none. It may have just changed, so call it again shortly.`
            : howToAllow(outcome.request.tool, caller),
        )
      throw new ToolsiftError(ERROR_CODES[outcome.code] ?? 'upstream_failed', outcome.message)
    },
  }
}

function present({ definition }: ToolResult): object {
  const { name, description, inputSchema, annotations } = definition
  const callWith = annotations?.readOnlyHint ? CALL_READ_TOOL : CALL_TOOL
  return { name, description, inputSchema, callWith }
}
