import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as z from 'zod'
import { type Bytes, decodeJson, encodeJson } from '../common/bytes.js'
import { textId } from '../common/hash.js'
import { validate } from '../common/validate.js'
import { httpOperationSchema } from '../tool/http-operation.js'
import { nameTool } from '../tool/name.js'
import type { NamedTool, Tool } from '../tool/tool.js'
import type { Config, Source } from './config/schema.js'
import { isSwitchedOn } from './config/schema.js'
import { PULLED_FOLDER, readDocuments } from './files.js'
import { readTool } from './read-tool.js'

/** A live source's tools, checked, before names and overlays. */
export interface Listing {
  tools: Tool[]
  /** The server that its OpenAPI document names. */
  baseUrl?: string
  /** What an MCP server says about using its tools. */
  instructions?: string
  /** A person's login was used, so it may show what only that person may know. */
  isPersonal?: true
  /** What was wrong with the parts that were left out. */
  warnings?: string[]
  /** What earlier listings showed, from which a slow rename can be told. */
  history?: ListingHistory
}

export interface ListingHistory {
  /** The names that have come since the source was first listed, or a rename was last accepted. */
  newcomers: string[]
  /** The last of them to come. */
  newest?: string[]
  /** The protected tools that have gone since then. */
  gone: Pick<Tool, 'name' | 'scopes' | 'approval' | 'category' | 'tags' | 'annotations'>[]
}

/** What came of asking a live source: a listing, or why there is none. */
export interface SourceAnswer {
  listing?: Listing
  problem?: string
  /** It may not be asked here, so it counts as up if it has pulled tools. */
  skipped?: boolean
}

/** One live source in a merge. */
export interface SourceState {
  source: Source
  /** The tools to serve. Undefined if none are known. */
  listing?: Listing
  /** The tools that the last merge served. */
  previous?: Listing
  /** Why it is down. */
  problem?: string
  standIn?: 'previous' | 'pulled'
  /** Identifies its pulled file, so that the next merge can tell if the file is newer. */
  pulledId?: string
  /** Identifies the config under which a possible rename was held back. */
  heldUnder?: string
}

/** Tells whether saved tools are this source's. It hashes the address as written, so no secret. */
export function addressIdOf({ url, command, args, cwd }: Source): string {
  return textId(JSON.stringify([url, command, args ?? [], cwd]))
}

/** Drops what only the user may say of a tool. */
export function withoutPrivileges({ source, system, purposes, approval, ...tool }: Tool): Tool {
  return approval ? { ...tool, approval } : tool
}

export function nameLiveTool(source: Source, tool: Tool): NamedTool {
  const name = source.unnamed ? undefined : source.name
  return { ...nameTool({ ...tool, source: name }, source), imported: true }
}

/** The tools that are switched on, under the names that a model calls. */
export function nameLiveTools(source: Source, listing: Listing | undefined): NamedTool[] {
  return (listing?.tools ?? []).filter(isSwitchedOn(source)).map((it) => nameLiveTool(source, it))
}

const VERSION = 1

/** What one load leaves for the next. */
export interface SavedListings {
  sources: SavedListing[]
  /** Overlays that have matched a live tool. If one no longer does, that is not the user's mistake. */
  livePatterns: string[]
}

export interface SavedListing extends Pick<SourceState, 'pulledId' | 'heldUnder'> {
  name: string
  addressId: string
  /** The tools that the source last listed without a fault. */
  listing: Listing
}

export function encodeListings(states: readonly SourceState[], livePatterns: string[]): Bytes {
  const sources = states.flatMap(({ source, listing, pulledId, heldUnder }): SavedListing[] =>
    listing
      ? [{ name: source.name, addressId: addressIdOf(source), listing, pulledId, heldUnder }]
      : [],
  )
  return encodeJson({ version: VERSION, sources, livePatterns })
}

/** What another version wrote counts as nothing remembered. */
export function decodeListings(bytes: Bytes | undefined): SavedListings {
  const stored = bytes && (decodeJson(bytes) as SavedListings & { version: unknown })
  return stored?.version === VERSION ? stored : { sources: [], livePatterns: [] }
}

const pulledSchema = z.object({
  addressId: z.string(),
  baseUrl: z.string().optional(),
  instructions: z.string().optional(),
  history: z
    .object({
      newcomers: z.array(z.string()),
      newest: z.array(z.string()).optional(),
      gone: z.array(z.looseObject({ name: z.string() })),
    })
    .optional(),
  tools: z.array(z.looseObject({ http: httpOperationSchema.optional() })),
})

/** Where a source's pulled tools are kept. Only a config in a file has such a place. */
export function pulledFileOf({ name, unnamed }: Source, { file }: Config): string | undefined {
  if (file === undefined || unnamed) return undefined
  // Lower case only, since two names may differ in a way that the file system ignores.
  const readable = name
    .toLowerCase()
    .replace(/[^a-z0-9_-]+/g, '-')
    .slice(0, 64)
  const stem = readable === name ? name : `${readable}.${textId(name).slice(0, 8)}`
  return join(dirname(file), PULLED_FOLDER, `${stem}.json`)
}

export function pulledTextOf(
  source: Source,
  { baseUrl, instructions, history, tools }: Listing,
): string {
  const content = {
    source: source.name,
    addressId: addressIdOf(source),
    baseUrl,
    instructions,
    history,
    tools,
  }
  return `${JSON.stringify(content, undefined, 2)}\n`
}

/** The source's pulled tools, unless there are none or they came from another address. */
export async function readPulled(
  source: Source,
  config: Config,
  { fromAnyAddress = false } = {},
): Promise<Listing | undefined> {
  const file = pulledFileOf(source, config)
  if (!file || !existsSync(file)) return undefined
  const { value, locate } = (await readDocuments(file))[0]!
  const { addressId, baseUrl, instructions, history, tools } = validate(
    pulledSchema,
    value,
    'invalid_catalog',
    file,
  )
  if (addressId !== addressIdOf(source) && !fromAnyAddress) return undefined
  return {
    baseUrl,
    ...(instructions && { instructions }),
    ...(history && { history }),
    tools: tools.flatMap(({ http, ...entry }, i) => {
      const tool = readTool(entry, () => locate(['tools', i]))
      return tool ? [{ ...withoutPrivileges(tool), ...(http && { http }) }] : []
    }),
  }
}
