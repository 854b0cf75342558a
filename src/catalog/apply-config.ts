import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { findByPattern, mayMatchSource } from '../tool/pattern.js'
import { type Catalog, type SourceHealth, uniqueTools } from './catalog.js'
import { type Config, isLive } from './config/config.js'
import { applyOverlays, checkOverlays } from './config/overlays.js'
import { claimNames } from './live/claim-names.js'
import { nameLiveTools } from './live/listing.js'
import { type Reading, readLiveSources } from './live/read-sources.js'
import { decodeMemory, encodeMemory } from './live/remembered.js'
import type { CatalogOptions } from './options.js'

/** Adds the live sources' tools to the user's own, and puts all of them under the overlays. */
export async function applyConfig(
  own: Catalog,
  config: Config,
  options: CatalogOptions,
  remembered?: Bytes,
): Promise<Catalog> {
  const memory = decodeMemory(remembered)
  const offered = await readLiveSources(config, options, memory)
  const { readings, warnings: clashes } = claimNames(offered, own.tools, config)
  const down = readings.filter(({ problem }) => problem !== undefined)
  // With nothing known of a URL given as the catalog, a search would only seem to find nothing.
  const fatal = down.filter(({ source, listing }) => options.strict || (source.unnamed && !listing))
  if (fatal.length > 0) {
    throw new ToolsiftError('upstream_failed', fatal.map(describeFault).join('\n'))
  }

  const offeredTools = offered.flatMap(({ source, listing }) => nameLiveTools(source, listing))
  const findLive = findByPattern(offeredTools)
  const livePatterns = config.overlays
    .map(({ pattern }) => pattern)
    .filter((pattern) => memory.livePatterns.includes(pattern) || findLive(pattern).length > 0)
  const unknown = [
    ...down.filter(({ listing }) => !listing).map(({ source }) => source),
    ...config.sources.filter(({ disabled }) => disabled),
  ]
  const isExcused = (pattern: string) =>
    livePatterns.includes(pattern) ||
    unknown.some(({ name, prefix }) => prefix === false || mayMatchSource(pattern, name))

  const { tools, placeOf } = uniqueTools([
    ...own.tools.map((tool) => ({ tool, place: () => own.placeOf(tool.name) })),
    ...readings.flatMap(({ source, listing }) =>
      nameLiveTools(source, listing).map((tool) => ({
        tool,
        place: () => `source ${source.name}`,
      })),
    ),
  ])
  const baseUrls = new Map(own.baseUrls)
  for (const { source, listing } of readings) {
    if (listing?.baseUrl) baseUrls.set(source.name, listing.baseUrl)
  }
  return {
    ...own,
    tools: applyOverlays(tools, config),
    placeOf,
    baseUrls,
    warnings: [
      ...own.warnings,
      ...down.map((reading) => `${describeFault(reading)} ${describeStandIn(reading)}`),
      ...clashes,
      ...checkOverlays(tools, config.overlays, isExcused),
    ],
    sources: readings.map(healthOf),
    remembered: config.sources.some(isLive) ? encodeMemory(readings, livePatterns) : undefined,
  }
}

function healthOf({ source, listing, problem, standIn }: Reading): SourceHealth {
  return {
    name: source.name,
    state: problem === undefined ? 'up' : 'down',
    tools: listing?.tools.length ?? 0,
    ...(problem !== undefined && { problem }),
    ...(standIn && { standIn }),
  }
}

function describeFault({ source, problem = '' }: Reading): string {
  return `The source "${source.name}" is down: ${problem.replace(/\.$/, '')}.`
}

function describeStandIn({ standIn }: Reading): string {
  return standIn ? `Its ${standIn} tools stand in.` : 'None of its tools are known.'
}
