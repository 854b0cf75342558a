import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { Profile } from '../tool/profile.js'
import type { NamedTool } from '../tool/tool.js'

/** Everything that a snapshot is built from. */
export interface Catalog {
  /** In the order of their names, which are unique. */
  tools: NamedTool[]
  profiles: Map<string, Profile>
  /** What was passed over, for the user to see. */
  warnings: string[]
  /** Whether a config shaped it. A build without one never replaces a build with one. */
  configured: boolean
  /** How each live source fared. */
  sources: SourceHealth[]
  /** What the next load needs to stand in for a live source that is down. A build stores it. */
  remembered?: Bytes
  /** By source: the server that its OpenAPI document names. A source's own `baseUrl` overrides it. */
  baseUrls?: Map<string, string>
  /** Every local file that was read, `$ref`ed ones included. */
  files?: string[]
  /** Where the tool with this called name was found: `file:line:column`, or its live source. */
  placeOf(name: string): string
}

export interface SourceHealth {
  name: string
  state: 'up' | 'down'
  tools: number
  /** Why it is down. */
  problem?: string
  /** Where its tools came from, if not from the source itself. */
  standIn?: 'previous' | 'pulled'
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
