import type { Bytes } from '../common/bytes.js'
import type { StringTable } from '../common/string-table.js'
import type { KeywordIndex } from '../ranking/keyword-index.js'
import type { NameIndex } from '../ranking/names.js'
import type { VectorTable } from '../ranking/vectors.js'
import type { Profile } from '../tool/profile.js'
import { readSections, type ViewType, writeSections } from './sections.js'

export interface SnapshotHeader {
  model: string
  dimensions: number
  toolCount: number
  /** Whether any tool has scopes or is a system tool. If not, a plain search reads no card. */
  restricted: boolean
  /** Every scope that some tool needs. */
  scopes: string[]
  /** From the config, as name and profile. */
  profiles: [string, Profile][]
}

/** All that a snapshot holds besides its header. Tools are numbered in the order of their names. */
export interface SnapshotArrays {
  vectors: VectorTable
  priors: Float32Array
  keywords: KeywordIndex
  names: NameIndex
  /** Each tool's JSON. */
  definitions: StringTable
  /** One JSON array of every tool's card. */
  cards: Uint8Array
}

type LayoutOf<Arrays> = {
  [Key in keyof Arrays]: Arrays[Key] extends ArrayBufferView
    ? ViewType<Arrays[Key]>
    : LayoutOf<Arrays[Key]>
}

const STRINGS = { offsets: Uint32Array, text: Uint8Array }
const POSTINGS = { starts: Uint32Array, tools: Uint32Array }

/** Each array is one section, named by its path here: `keywords.terms.offsets`. */
const LAYOUT: LayoutOf<SnapshotArrays> = {
  vectors: { rows: Int8Array, scales: Float32Array },
  priors: Float32Array,
  keywords: {
    terms: STRINGS,
    byTerm: POSTINGS,
    weights: Float32Array,
    pairs: Float64Array,
    byPair: POSTINGS,
    spellings: STRINGS,
  },
  names: { keys: STRINGS, byKey: POSTINGS },
  definitions: STRINGS,
  cards: Uint8Array,
}

export function encodeSnapshot(header: SnapshotHeader, arrays: SnapshotArrays): Bytes {
  const flatten = (tree: object, prefix: string): [string, ArrayBufferView][] =>
    Object.entries(tree).flatMap(([key, inner]) =>
      ArrayBuffer.isView(inner) ? [[prefix + key, inner]] : flatten(inner, `${prefix}${key}.`),
    )
  return writeSections(header, Object.fromEntries(flatten(arrays, '')))
}

export function decodeSnapshot(bytes: Bytes): SnapshotArrays & { header: SnapshotHeader } {
  const { header, read } = readSections<SnapshotHeader>(bytes)
  const fill = (layout: object, prefix: string): object =>
    Object.fromEntries(
      Object.entries(layout).map(([key, inner]) => [
        key,
        typeof inner === 'function' ? read(prefix + key, inner) : fill(inner, `${prefix}${key}.`),
      ]),
    )
  return { header, ...(fill(LAYOUT, '') as SnapshotArrays) }
}
