import { LIMITS } from '../../common/limits.js'
import { qualifiedName, startsWithSource } from '../../tool/name.js'
import type { NamedTool } from '../../tool/tool.js'
import type { Config } from '../config/config.js'
import { nameLiveTools } from './listing.js'
import type { Reading } from './read-sources.js'

const NAMES_SHOWN = 5

/**
 * Leaves out each live tool whose name belongs elsewhere, so that a source can neither fail the
 * build nor pass for another. A name goes to the user's own tool, then to the source that had it
 * last time, then to the source that it spells out most fully. `other__…` is always `other`'s.
 */
export function claimNames(
  offered: readonly Reading[],
  own: readonly NamedTool[],
  config: Config,
): { readings: Reading[]; warnings: string[] } {
  const sources = [
    ...config.sources.map(({ name }) => name),
    ...own.flatMap((it) => it.source ?? []),
  ]
  const namespaces = new Set(sources.map((name) => name.toLowerCase()))
  const claims = offered.flatMap((reading) => {
    const had = new Set(reading.previous?.tools.map(({ name }) => name))
    return nameLiveTools(reading.source, reading.listing).map((tool) => ({
      tool,
      reading,
      incumbent: Number(had.has(tool.originalName)),
      spelt: startsWithSource(tool.name, tool.source) ? tool.source!.length : 0,
    }))
  })
  claims.sort((a, b) => b.incumbent - a.incumbent || b.spelt - a.spelt)

  // Patterns ignore case, so a name in another case would pass for the same tool.
  const holders = new Map<string, Reading | 'user'>(
    own.map(({ name }) => [name.toLowerCase(), 'user']),
  )
  const refused = new Map(offered.map((reading) => [reading, new Set<string>()]))
  let count = own.length
  for (const { tool, reading } of claims) {
    const key = tool.name.toLowerCase()
    const isFree = (holders.get(key) ?? reading) === reading && !trespasses(tool, namespaces)
    if (isFree && count++ < LIMITS.tools) holders.set(key, reading)
    else refused.get(reading)!.add(tool.originalName)
  }

  const warnings: string[] = []
  const readings = offered.map((reading) => {
    const names = refused.get(reading)!
    if (!reading.listing || names.size === 0) return reading
    const why = count > LIMITS.tools ? 'the catalog is full' : 'the name belongs to another source'
    const shown = [...names].slice(0, NAMES_SHOWN).join(', ')
    warnings.push(
      `Left out ${names.size} of the tools of "${reading.source.name}", as ${why}: ${shown}.`,
    )
    const tools = reading.listing.tools.filter(({ name }) => !names.has(name))
    return { ...reading, listing: { ...reading.listing, tools } }
  })
  return { readings, warnings }
}

/** Whether a name starts with `other__`, for a source that is not just the start of its own. */
function trespasses(tool: NamedTool, namespaces: ReadonlySet<string>): boolean {
  const own = tool.source?.toLowerCase()
  return [tool.name, qualifiedName(tool)].some((name) =>
    [...name.matchAll(/(?=__)/g)].some(({ index }) => {
      const start = name.slice(0, index).toLowerCase()
      return namespaces.has(start) && !`${own}__`.startsWith(`${start}__`)
    }),
  )
}
