import type { ToolInput } from '../tool/tool.js'
import type { ConfigInput } from './config/schema.js'

export type Awaitable<T> = T | Promise<T>

/** Gives the value of `${name}`. */
export type Variables = (name: string) => Awaitable<string | undefined>

export interface CatalogOptions {
  /** Files, folders and URLs. In a folder, a file's stem is the source of its tools. */
  catalog?: string | readonly string[]
  /** Tools defined in code. */
  tools?: readonly ToolInput[]
  /** The path of a config or an editor's MCP file, or a config's content. Default: none. */
  config?: string | ConfigInput
  /** More sources, by name: an async function that returns tools, or settings as in a config. */
  sources?: ConfigInput['sources']
  /** Fail when a live source is down. Default: it keeps its previous tools, and is reported. */
  strict?: boolean
  /** Take a live source's change that may be the rename of a protected tool. Default: false. */
  accept?: boolean
  /** Default: the process's environment. */
  variables?: Variables
  /** Whether a source's `command` may run. If not, its pulled file is read. Default: true. */
  allowCommands?: boolean
  /** Stops the reading of live sources, and fails the load. */
  signal?: AbortSignal
}

export function isUrl(path: string): boolean {
  return /^https?:\/\//i.test(path)
}
