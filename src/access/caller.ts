import { matchesAny } from '../tool/pattern.js'
import type { NamedTool, ToolInput } from '../tool/tool.js'

/** Each role may do all that the ones before it may. */
export const ROLES = ['search', 'feedback', 'admin'] as const
export type Role = (typeof ROLES)[number]

/** Who is asking. A caller without a key holds only the scopes that it is given. */
export interface Caller {
  /** The key's id or the token's subject. */
  id?: string
  /** Which routes it may call. It has no bearing on which tools it sees. Default: `search`. */
  role?: Role
  scopes: readonly string[]
  /** Confines the caller to one profile. */
  profile?: string
  /** Whether it may run tools on a deployment. Default: false. */
  run?: boolean
  /** Patterns for the tools whose calls it approves itself. Default: none. */
  approve?: readonly string[]
  /** The end user that it acts for, by its own word. Each has sessions of their own. */
  onBehalfOf?: string
}

/** Data that a request brings for the hooks. It is the caller's word, unchecked. */
export type Attributes = Record<string, unknown>

/** Adds tools to `included`, for one request. */
export type Provider = (
  caller: Caller,
  attributes: Attributes,
) => ToolInput[] | Promise<ToolInput[]>

/** The application's own rules. */
export interface AccessHooks {
  /** Runs for every tool on every request. Anything but `true`, or a throw, hides the tool. */
  canAccess?: (
    tool: NamedTool,
    caller: Caller,
    attributes: Attributes,
  ) => boolean | Promise<boolean>
  providers?: Provider[]
}

export const ANONYMOUS: Caller = { scopes: [] }

export function hasRole({ role = 'search' }: Caller, needed: Role): boolean {
  return ROLES.indexOf(role) >= ROLES.indexOf(needed)
}

/** The caller as it acts for an end user. A request can narrow scopes, and never widen them. */
export function narrowed(caller: Caller, scopes: readonly string[] | undefined): Caller {
  return scopes
    ? { ...caller, scopes: caller.scopes.filter((scope) => scopes.includes(scope)) }
    : caller
}

/** Whether a caller's own approval stands in for a person's. A wildcard never covers an explicit `approval: true`. */
export function approvesItself({ approve = [] }: Caller, tool: NamedTool): boolean {
  return matchesAny(tool.approval ? approve.filter((it) => !it.includes('*')) : approve)(tool)
}
