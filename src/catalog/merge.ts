import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { textId } from '../common/hash.js'
import type { SourceHealth } from '../schema/replies.js'
import { findByPattern, mayMatchSource } from '../tool/pattern.js'
import type { NamedTool } from '../tool/tool.js'
import type { Catalog, CatalogOptions } from './catalog.js'
import { uniqueTools } from './catalog.js'
import { applyOverlays, checkOverlays } from './config/overlays.js'
import type { Config, Source } from './config/schema.js'
import { isLive, isSwitchedOn } from './config/schema.js'
import { applyExamples } from './examples.js'
import type { CatalogInputs } from './inputs.js'
import type { SavedListings, SourceAnswer, SourceState } from './listings.js'
import { addressIdOf, decodeListings, encodeListings, nameLiveTools } from './listings.js'
import { claimNames, reviewListing } from './name-guards.js'
import { unsendableOperations } from './servers.js'

export interface MergedCatalog extends Catalog {
  /** The config that it was merged under. */
  config: Config
  /** By source: the server that its OpenAPI document names. A source's own `baseUrl` overrides it. */
  baseUrls: Map<string, string>
  /** How many live sources have yet to answer, and have no earlier tools to stand in. */
  awaited: number
}

/**
 * Makes a catalog of the user's own tools and the live sources' answers, under the overlays. It
 * reads nothing and asks nobody. A source that is down or has not answered keeps its last tools.
 *
 * @param savedListings The `savedListings` of the catalog before this one.
 */
export function merge(
  inputs: CatalogInputs,
  answers: ReadonlyMap<Source, SourceAnswer>,
  savedListings: Bytes | undefined,
  { strict, accept, logins }: Pick<CatalogOptions, 'strict' | 'accept' | 'logins'>,
): MergedCatalog {
  const { config, pulled, files, examples, ...own } = inputs
  const base = { ...own, config, profiles: config.profiles, sources: [], awaited: 0 }
  if (config.sources.length + config.overlays.length + examples.size === 0) return base

  const saved = decodeListings(savedListings)
  // A server with keys may share its store with its user's own gateway.
  const isLent = (name: string) =>
    logins !== 'shared' || config.sources.some((it) => it.name === name && it.oauth?.shareLogin)
  saved.sources = saved.sources.filter(({ name, listing }) => !listing.isPersonal || isLent(name))
  const offered = config.sources
    .filter(isLive)
    .map((source) => stateOf(source, answers.get(source) ?? {}, inputs, saved, accept))
  const { states, warnings: clashes } = claimNames(offered, own.tools, config)
  const down = states.filter(({ problem }) => problem !== undefined)
  // With nothing known of a URL given as the catalog, a search would only seem to find nothing.
  const fatal = down.filter(({ source, listing }) => strict || (source.unnamed && !listing))
  if (fatal.length > 0)
    throw new ToolsiftError('upstream_failed', fatal.map(describeFault).join('\n'))

  const unknown = states.filter(({ listing }) => !listing).map(({ source }) => source)
  const findLive = findByPattern(
    offered.flatMap(({ source, listing }) => nameLiveTools(source, listing)),
  )
  const livePatterns = config.overlays
    .map(({ pattern }) => pattern)
    .filter((pattern) => saved.livePatterns.includes(pattern) || findLive(pattern).length > 0)
  const absent = [...unknown, ...config.sources.filter(({ disabled }) => disabled)]
  const isExcused = (pattern: string) =>
    livePatterns.includes(pattern) ||
    absent.some(({ name, prefix }) => prefix === false || mayMatchSource(pattern, name))

  const { tools, placeOf } = uniqueTools([
    ...own.tools.map((tool) => ({ tool, place: () => own.placeOf(tool.name) })),
    ...states.flatMap(({ source, listing }) =>
      nameLiveTools(source, listing).map((tool) => ({
        tool,
        place: () => `source ${source.name}`,
      })),
    ),
  ])
  const baseUrls = new Map(own.baseUrls)
  for (const { source, listing } of states)
    if (listing?.baseUrl) baseUrls.set(source.name, listing.baseUrl)
  const enriched = applyExamples(applyOverlays(tools, config), examples, isExcused)
  return {
    ...base,
    tools: enriched.tools,
    placeOf,
    baseUrls,
    warnings: [
      ...own.warnings,
      ...down.map((state) => `${describeFault(state)} ${describeStandIn(state)}`),
      ...states.flatMap(({ source, listing }) =>
        (listing?.warnings ?? []).map((warning) => `The source "${source.name}": ${warning}`),
      ),
      ...clashes,
      ...unsendableOperations(tools, config.sources, baseUrls),
      ...checkOverlays(tools, config.overlays, isExcused),
      ...enriched.warnings,
    ],
    sources: states.filter(({ source }) => answers.has(source)).map((it) => healthOf(it, config)),
    instructions: instructionsOf(offered, tools),
    awaited: unknown.filter((source) => !answers.has(source)).length,
    savedListings: states.length > 0 ? encodeListings(states, livePatterns) : undefined,
  }
}

/** Chooses a source's tools: its answer, or else the newer of its pulled file and its last listing. */
function stateOf(
  source: Source,
  { listing, problem, skipped }: SourceAnswer,
  inputs: CatalogInputs,
  saved: SavedListings,
  accept = false,
): SourceState {
  const addressId = addressIdOf(source)
  const last = saved.sources.find((it) => it.name === source.name && it.addressId === addressId)
  const pulled = inputs.pulled.get(source.name)
  const pulledId = pulled && textId(JSON.stringify(pulled))
  const state = { source, previous: last?.listing, pulledId }
  const fromFile = { ...state, listing: pulled, standIn: 'pulled' as const }
  const fallback: SourceState =
    pulled && pulledId !== last?.pulledId
      ? fromFile
      : {
          ...state,
          listing: last?.listing,
          heldUnder: last?.heldUnder,
          standIn: last && 'previous',
        }
  if (skipped && pulled) return fromFile
  if (!listing) return { ...fallback, problem }

  // An upgrade changes a server's address, and is when a tool is likeliest to be renamed.
  const namesake = last ?? saved.sources.find(({ name }) => name === source.name)
  const reviewed = reviewListing(
    source,
    inputs.config,
    fallback.listing ?? namesake?.listing,
    listing,
  )
  const { rename } = reviewed
  if (!rename) return { ...state, listing: reviewed.listing }
  // Only an edit made after the rename was reported shows that the user has seen it.
  const heldUnder = accessRulesId(inputs.config)
  const isSeen = namesake?.heldUnder !== undefined && namesake.heldUnder !== heldUnder
  if (accept || isSeen) return { ...state, listing }
  const held = rename.withoutSuspects(fallback.listing ?? reviewed.listing)
  return { ...fallback, listing: held, problem: rename.problem, heldUnder }
}

function accessRulesId({ sources, overlays, profiles }: Config): string {
  const scopes = sources.map(({ name, scopes, prefix }) => [name, scopes, prefix])
  return textId(JSON.stringify([scopes, overlays, [...profiles]]))
}

/** A server's instructions may name any of its tools, so they go only where none was left out. */
function instructionsOf(states: readonly SourceState[], tools: readonly NamedTool[]) {
  return states.flatMap(({ source: { name }, listing }): [string, string][] =>
    listing?.instructions && tools.filter((it) => it.source === name).length >= listing.tools.length
      ? [[name, listing.instructions]]
      : [],
  )
}

function healthOf(
  { source, listing, problem, standIn }: SourceState,
  { overlays }: Config,
): SourceHealth {
  const guards = overlays.filter(
    ({ pattern }) => source.prefix === false || mayMatchSource(pattern, source.name),
  )
  const scopes = [source, ...guards.map((it) => it.settings)].flatMap((it) => it.scopes ?? [])
  return {
    name: source.name,
    state: problem === undefined ? 'up' : 'down',
    tools: listing?.tools.filter(isSwitchedOn(source)).length ?? 0,
    ...(problem !== undefined && { problem }),
    ...(standIn && { standIn }),
    ...(!listing && { scopes: [...new Set(scopes)] }),
  }
}

function describeFault({ source, problem = '' }: SourceState): string {
  return `The source "${source.name}" is down: ${problem.replace(/\.$/, '')}.`
}

function describeStandIn({ standIn, listing }: SourceState): string {
  if (standIn) return `Its ${standIn} tools stand in.`
  return listing ? 'Its other tools are served.' : 'None of its tools are known.'
}
