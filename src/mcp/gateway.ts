import { resolve } from 'node:path'
import type { Caller } from '../access/caller.js'
import { ANONYMOUS } from '../access/caller.js'
import { ToolError } from '../call/outcome.js'
import { instructionsFor } from '../call/search-tool.js'
import type { OwnTools } from '../catalog/inputs.js'
import { endsWithin } from '../common/deadline.js'
import { hasCode, messageOf } from '../common/errors.js'
import type { Engine } from '../engine.js'
import type { ToolResult } from '../schema/replies.js'
import { CALL_READ_TOOL, CALL_TOOL, callTools } from './call-tools.js'
import { searchTools, sourcesSeenBy } from './find-tools.js'
import type { McpEndpoint } from './server.js'

export interface GatewayOptions {
  /** The config and files in force. */
  inputs(): OwnTools
  /** For one call. */
  timeoutMs: number
  onError(error: unknown): void
}

/** How long a handshake waits for the last snapshot, to name the sources that the caller may see. */
const HANDSHAKE_WAIT_MS = 500
const HOW_TO_CALL = `Run a tool that you found with ${CALL_READ_TOOL} or ${CALL_TOOL}, as its callWith says.`

/** The gateway's four tools: two that search the engine, and two that run what it finds. */
export function createGateway(
  engine: Engine,
  { inputs, timeoutMs, onError }: GatewayOptions,
): McpEndpoint {
  /** A caller from whom nothing is hidden can be told before the first snapshot. */
  async function sourcesFor(caller = ANONYMOUS): Promise<string[]> {
    const { config, tools } = inputs()
    const sources = config.sources.filter(({ disabled }) => !disabled)
    const guarded = [...sources, ...tools, ...config.overlays.map((it) => it.settings)]
    const scopes = guarded.flatMap(({ scopes = [] }) => scopes)
    if (!caller.profile && scopes.every((scope) => caller.scopes.includes(scope)))
      return sources.map(({ name }) => name)
    const seen = sourcesSeenBy(engine, caller)
    return (await endsWithin(HANDSHAKE_WAIT_MS, seen)) ? seen : []
  }

  function whereToAllow(): string {
    const { editor, file = '' } = inputs().config
    return editor
      ? `under "tools:" in the config that \`toolsift init --from ${resolve(file)}\` writes`
      : `at the end of "tools:" in ${resolve(file)}`
  }

  const find = (name: string, caller: Caller) =>
    engine.findRunnable(name, caller).catch((error: unknown) => {
      throw hasCode(error, 'no_snapshot') ? new ToolError(messageOf(error)) : error
    })

  return {
    tools: [
      ...searchTools(engine, present, onError),
      ...callTools({ find, whereToAllow, timeoutMs, onError }),
    ],
    instructions: async (caller) => instructionsFor(HOW_TO_CALL, await sourcesFor(caller)),
    isGateway: true,
  }
}

function present({ definition }: ToolResult): object {
  const { name, description, inputSchema, annotations } = definition
  const callWith = annotations?.readOnlyHint ? CALL_READ_TOOL : CALL_TOOL
  return { name, description, inputSchema, callWith }
}
