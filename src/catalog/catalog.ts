import type { Awaitable } from '../common/async.js'
import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { SourceHealth } from '../schema/replies.js'
import type { Profile } from '../tool/profile.js'
import type { NamedTool, ToolInput } from '../tool/tool.js'
import type { ConfigInput } from './config/schema.js'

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
  /** Which of this user's `toolsift login`s it may use: all, those with `oauth.shareLogin`, or none. Default: `all`, except for a caller with an id. */
  logins?: 'all' | 'shared' | 'none'
  /** Stops the reading of live sources, and fails the load. */
  signal?: AbortSignal
}

export function isUrl(path: string): boolean {
  return /^https?:\/\//i.test(path)
}

/** Everything that a snapshot is built from. */
export interface Catalog {
  /** In the order of their names, which are unique. */
  tools: NamedTool[]
  profiles: Map<string, Profile>
  /** By source: what its MCP server says about using its tools. */
  instructions?: [source: string, text: string][]
  /** What was passed over, for the user to see. */
  warnings: string[]
  /** Whether a config shaped it. A build without one never replaces a build with one. */
  configured: boolean
  /** How each live source fared. */
  sources: SourceHealth[]
  /** What the next load needs to stand in for a live source that is down. A build stores it. */
  savedListings?: Bytes

  /** Where the tool with this called name was found: `file:line:column`, or its live source. */
  placeOf(name: string): string
}

/** A tool and where it was found. The place is worked out only for a message. */
export interface PlacedTool<T = NamedTool> {
  tool: T
  place: () => string
}

/** Sorts tools by name. Exact repeats count once; two different tools with one name are refused. */
export function uniqueTools(placed: readonly PlacedTool[]): Pick<Catalog, 'tools' | 'placeOf'> {
  checkToolCount(placed.length, 'The catalog')
  const byName = new Map<string, PlacedTool>()
  for (const entry of placed) {
    const { name } = entry.tool
    const first = byName.get(name)
    if (!first) byName.set(name, entry)
    else if (JSON.stringify(first.tool) !== JSON.stringify(entry.tool)) {
      const message = `Two different tools are named "${name}": at ${first.place()} and at ${entry.place()}. Rename one, or give them different sources.`
      throw new ToolsiftError('invalid_catalog', message)
    }
  }
  return {
    tools: [...byName.keys()].sort().map((name) => byName.get(name)!.tool),
    placeOf: (name) => byName.get(name)?.place() ?? name,
  }
}

export function checkToolCount(count: number, place: string): void {
  if (count <= LIMITS.tools) return
  throw new ToolsiftError(
    'invalid_catalog',
    `${place} holds more than ${LIMITS.tools} tools, which is the limit.`,
  )
}

export function namesCatalog({ catalog, config, tools, sources }: CatalogOptions): boolean {
  return [catalog, config, tools, sources].some((given) => given !== undefined)
}
