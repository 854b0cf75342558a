import { type Bytes, decodeJson, encodeJson } from '../../common/bytes.js'
import { addressIdOf, type Listing } from './listing.js'
import type { Reading } from './read-sources.js'

const VERSION = 1

/** What one load leaves for the next. */
export interface Memory {
  sources: RememberedSource[]
  /** Overlays that have matched a live tool. If one no longer does, that is not the user's mistake. */
  livePatterns: string[]
}

export interface RememberedSource extends Pick<Reading, 'pulledId' | 'heldUnder'> {
  name: string
  addressId: string
  /** Its last good tools. */
  listing: Listing
}

export function encodeMemory(readings: readonly Reading[], livePatterns: string[]): Bytes {
  const sources = readings.flatMap(
    ({ source, listing, pulledId, heldUnder }): RememberedSource[] =>
      listing
        ? [{ name: source.name, addressId: addressIdOf(source), listing, pulledId, heldUnder }]
        : [],
  )
  return encodeJson({ version: VERSION, sources, livePatterns })
}

/** What another version wrote counts as nothing remembered. */
export function decodeMemory(bytes: Bytes | undefined): Memory {
  const stored = bytes && (decodeJson(bytes) as Memory & { version: unknown })
  return stored?.version === VERSION ? stored : { sources: [], livePatterns: [] }
}
