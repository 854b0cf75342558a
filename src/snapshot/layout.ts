import type { Bytes } from '../common/bytes.js'
import type { StringTable } from '../common/string-table.js'
import type { Postings } from '../ranking/postings.js'
import type { VectorTable } from '../ranking/vectors.js'
import type { Profile } from '../tool/profile.js'
import { readSections, writeSections } from './sections.js'

export interface SnapshotHeader {
  model: string
  dimensions: number
  toolCount: number
  /** Whether any tool has scopes or is a system tool. If not, a plain search reads no card. */
  restricted: boolean
  /** From the config, as name and profile. */
  profiles: [string, Profile][]
}

/** All that a snapshot holds. Tools are numbered in the order of their names. */
export interface SnapshotContent {
  header: SnapshotHeader
  vectors: VectorTable
  keywords: Postings
  names: Postings
  /** Each tool's JSON. */
  definitions: StringTable
  /** One JSON array of every tool's card. */
  cards: Uint8Array
}

export function encodeSnapshot({
  header,
  vectors,
  keywords,
  names,
  definitions,
  cards,
}: SnapshotContent): Bytes {
  const strings = (name: string, { offsets, text }: StringTable) => ({
    [`${name}.offsets`]: offsets,
    [`${name}.text`]: text,
  })
  const postings = (name: string, { keys, starts, tools, weights }: Postings) => ({
    ...strings(`${name}.keys`, keys),
    [`${name}.starts`]: starts,
    [`${name}.tools`]: tools,
    [`${name}.weights`]: weights,
  })
  return writeSections(header, {
    'vectors.rows': vectors.rows,
    'vectors.scales': vectors.scales,
    ...postings('keywords', keywords),
    ...postings('names', names),
    ...strings('definitions', definitions),
    cards,
  })
}

export function decodeSnapshot(bytes: Bytes): SnapshotContent {
  const { header, read } = readSections<SnapshotHeader>(bytes)
  const strings = (name: string): StringTable => ({
    offsets: read(`${name}.offsets`, Uint32Array),
    text: read(`${name}.text`, Uint8Array),
  })
  const postings = (name: string): Postings => ({
    keys: strings(`${name}.keys`),
    starts: read(`${name}.starts`, Uint32Array),
    tools: read(`${name}.tools`, Uint32Array),
    weights: read(`${name}.weights`, Float32Array),
  })
  return {
    header,
    vectors: {
      rows: read('vectors.rows', Int8Array),
      scales: read('vectors.scales', Float32Array),
    },
    keywords: postings('keywords'),
    names: postings('names'),
    definitions: strings('definitions'),
    cards: read('cards', Uint8Array),
  }
}
