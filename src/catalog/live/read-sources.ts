import pMap from 'p-map'
import { messageOf } from '../../common/errors.js'
import { textId } from '../../common/hash.js'
import { type Config, isLive, type Source } from '../config/config.js'
import type { CatalogOptions } from '../options.js'
import { listSource } from './list-source.js'
import { addressIdOf, type Listing } from './listing.js'
import { readPulled } from './pulled.js'
import type { Memory } from './remembered.js'
import { findRename } from './renames.js'

/** More servers starting at once would starve each other of the time that they are given. */
export const SOURCES_AT_ONCE = 16

/** How one live source fared. */
export interface Reading {
  source: Source
  /** The tools to serve. Undefined if it is down and none are known. */
  listing?: Listing
  /** The tools that the last load served. */
  previous?: Listing
  /** Why it is down. */
  problem?: string
  standIn?: 'previous' | 'pulled'
  /** The content of its pulled file, by which the next load tells that the file is newer. */
  pulledId?: string
  /** The config under which a possible rename was held back. */
  heldUnder?: string
}

/** Reads every live source, side by side. Only a broken pulled file or the signal makes it fail. */
export async function readLiveSources(
  config: Config,
  options: CatalogOptions,
  memory: Memory,
): Promise<Reading[]> {
  const sources = config.sources.filter(isLive)
  // Before any server starts, so that a failure here leaves none running.
  const pulled = await pMap(sources, (it) => readPulled(it, config), {
    concurrency: SOURCES_AT_ONCE,
  })
  const readings = await pMap(
    sources,
    (source, i) => readSource(source, pulled[i], config, options, memory),
    { concurrency: SOURCES_AT_ONCE },
  )
  options.signal?.throwIfAborted()
  return readings
}

async function readSource(
  source: Source,
  pulled: Listing | undefined,
  config: Config,
  options: CatalogOptions,
  memory: Memory,
): Promise<Reading> {
  const addressId = addressIdOf(source)
  const last = memory.sources.find((it) => it.name === source.name && it.addressId === addressId)
  const pulledId = pulled && textId(JSON.stringify(pulled))
  const reading = { source, previous: last?.listing, pulledId }
  const down = (problem: string): Reading =>
    pulled && pulledId !== last?.pulledId
      ? { ...reading, problem, listing: pulled, standIn: 'pulled' }
      : {
          ...reading,
          problem,
          heldUnder: last?.heldUnder,
          ...(last && { listing: last.listing, standIn: 'previous' }),
        }

  if (source.command !== undefined && options.allowCommands === false) {
    if (pulled) return { ...reading, listing: pulled, standIn: 'pulled' }
    return down('commands do not run here. Run "toolsift pull", and deploy the file that it saves')
  }
  try {
    const listing = await listSource(source, options)
    const known = pulled && pulledId !== last?.pulledId ? pulled : last?.listing
    const rename = known && !options.accept && findRename(source, config, known, listing)
    if (!rename) return { ...reading, listing }
    // Only an edit made after the rename was reported shows that the user has seen it.
    const configId = idOf(config)
    const seen = last?.heldUnder !== undefined && last.heldUnder !== configId
    return seen ? { ...reading, listing } : { ...down(rename), heldUnder: configId }
  } catch (error) {
    return down(messageOf(error))
  }
}

function idOf({ sources, overlays, profiles }: Config): string {
  const scopes = sources.map(({ name, scopes, prefix }) => [name, scopes, prefix])
  return textId(JSON.stringify([scopes, overlays, [...profiles]]))
}
