import { type AccessHooks, type Attributes, type Caller, NOBODY } from '../access/caller.js'
import { compileRules } from '../access/rules.js'
import type { RunnableTool, ToolReference, ToolRunner } from '../call/runnable.js'
import { SEARCH_TOOL } from '../call/search-tool.js'
import { ToolsiftError } from '../common/errors.js'
import { nameTool } from '../tool/name.js'
import { cardOf } from '../tool/tool.js'
import type { LocalTool } from './define-tool.js'

export interface AccessGateOptions<Services> extends Pick<AccessHooks, 'canAccess'> {
  /** Tools defined in code. No other code can be called. Default: none. */
  tools?: readonly LocalTool<Services>[]
  /** Runs the imported tools that a search finds. Default: they are never offered. */
  upstream?: ToolRunner
  /** The end user. A tool with scopes needs one that holds them. Default: a caller with no scopes. */
  caller?: Caller
  /** Data for `canAccess` and the search's hooks. Default: none. */
  attributes?: Attributes
  /** Includes the system tools made for these purposes. Default: none. */
  purposes?: string[]
}

/** The toolbox's own half of access: what it can run, and lets this caller run. */
export interface AccessGate<Services> {
  /** The tools in code that the caller's scopes and purposes allow. */
  local: RunnableTool<Services>[]
  /** A reference with a definition is one that the search has shown to this caller. */
  open(reference: ToolReference): Promise<RunnableTool<Services> | undefined>
  /** Those of them that open. */
  openAll(references: readonly ToolReference[]): Promise<RunnableTool<Services>[]>
}

export function createAccessGate<Services>(
  {
    tools = [],
    upstream,
    caller = NOBODY,
    attributes = {},
    purposes,
    canAccess,
  }: AccessGateOptions<Services>,
  onError: (error: unknown) => void,
): AccessGate<Services> {
  const local = byName(tools)
  const judge = compileRules({ scopes: caller.scopes, profiles: [], purposes })
  const withinRules = (tool: RunnableTool<Services>) =>
    ['searchable', 'system'].includes(judge(cardOf(tool)))

  async function resolve(reference: ToolReference): Promise<RunnableTool<Services> | undefined> {
    const shown = reference.definition !== undefined
    const own = local.get(reference.name)
    if (own && (!shown || (own.source || undefined) === reference.source)) {
      if (!withinRules(own)) return undefined
      // An overlay in the catalog can ask for approval, but cannot waive the code's.
      return reference.approval ? { ...own, approval: true, needsApproval: undefined } : own
    }
    const imported = await upstream?.resolve(reference)
    // The search may be older than the config, or have a key with more scopes than the caller.
    if (!imported || !withinRules(imported)) return undefined
    return { ...imported, approval: imported.approval ?? reference.approval ?? true }
  }

  async function allows(tool: RunnableTool<Services>): Promise<boolean> {
    try {
      return !canAccess || (await canAccess(tool, caller, attributes)) === true
    } catch (error) {
      onError(error)
      return false
    }
  }

  async function open(reference: ToolReference): Promise<RunnableTool<Services> | undefined> {
    const tool = reference.name === SEARCH_TOOL.name ? undefined : await resolve(reference)
    return tool && (await allows(tool)) ? tool : undefined
  }

  return {
    local: [...local.values()].filter(withinRules),
    open,
    openAll: async (references) =>
      (await Promise.all(references.map(open))).filter((tool) => tool !== undefined),
  }
}

function byName<Services>(tools: readonly LocalTool<Services>[]) {
  const named = new Map<string, RunnableTool<Services>>()
  for (const given of new Set(tools)) {
    const tool = nameTool(given) as RunnableTool<Services>
    const refuse = (fault: string) =>
      new ToolsiftError('invalid_catalog', `The tool "${tool.name}" ${fault}`)
    if (typeof tool.run !== 'function') throw refuse('has no run function. Use defineTool.')
    if (named.has(tool.name) || tool.name === SEARCH_TOOL.name) {
      throw refuse('has a name that is taken. Rename it, or give it a source.')
    }
    named.set(tool.name, tool)
  }
  return named
}
