import type { Bytes } from '../common/bytes.js'
import { bytesOf, decodeJson, encodeJson, encodeText, sameBytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import type { StringTable } from '../common/string-table.js'
import type { KeywordIndex } from '../ranking/keyword-index.js'
import type { NameIndex } from '../ranking/names.js'
import type { RankingIndex } from '../ranking/score.js'
import type { VectorTable } from '../ranking/vectors.js'
import type { Profile } from '../tool/profile.js'

export interface SnapshotHeader {
  model: string
  dimensions: number
  toolCount: number
  /** Whether any tool has scopes or is a system tool. If not, a plain search reads no card. */
  restricted: boolean
  /** Every scope that some tool needs. */
  scopes: string[]
  /** Whether toolsift's own model built it, so that it has the `tuned` arrays. */
  isTuned?: true
  /** From the config, as name and profile. */
  profiles: [string, Profile][]
  /** What MCP servers say about using their tools. */
  instructions?: [source: string, text: string][]
}

/** All that a snapshot holds besides its header. Tools are numbered in the order of their names. */
export interface SnapshotArrays {
  vectors: VectorTable
  priors: Float32Array
  keywords: KeywordIndex
  names: NameIndex
  tuned?: RankingIndex['tuned']
  /** Each tool's JSON. */
  definitions: StringTable
  /** One JSON array of every tool's card. */
  cards: Uint8Array
}

type LayoutOf<Arrays> = {
  [Key in keyof Arrays]: Arrays[Key] extends ArrayBufferView
    ? ViewType<Arrays[Key]>
    : LayoutOf<NonNullable<Arrays[Key]>>
}

const STRINGS = { offsets: Uint32Array, text: Uint8Array }
const POSTINGS = { starts: Uint32Array, tools: Uint32Array }

const KEYWORDS = {
  terms: STRINGS,
  byTerm: POSTINGS,
  weights: Float32Array,
  pairs: Float64Array,
  byPair: POSTINGS,
  spellings: STRINGS,
}

/** Each array is one section, named by its path here: `keywords.terms.offsets`. */
const LAYOUT: LayoutOf<SnapshotArrays> = {
  vectors: { rows: Int8Array, scales: Float32Array },
  priors: Float32Array,
  keywords: KEYWORDS,
  names: { keys: STRINGS, byKey: POSTINGS },
  definitions: STRINGS,
  cards: Uint8Array,
}

/** Code that does not know these sections passes over them, and serves the rest. */
const TUNED_LAYOUT: LayoutOf<SnapshotArrays> = {
  ...LAYOUT,
  tuned: { words: KEYWORDS, familiarity: Float32Array, lenders: STRINGS, harm: Uint8Array },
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
  return { header, ...(fill(header.isTuned ? TUNED_LAYOUT : LAYOUT, '') as SnapshotArrays) }
}

/** Rises whenever a snapshot's layout or the meaning of its terms changes. */
export const FORMAT_VERSION = 1

const MAGIC = encodeText('TSFT')
const PREAMBLE_BYTES = 12
/** Lets every section be viewed as a typed array where it lies. */
const ALIGNMENT = 8

const aligned = (offset: number) => Math.ceil(offset / ALIGNMENT) * ALIGNMENT

type Spans = Record<string, [offset: number, length: number]>
export type ViewType<View> = {
  new (buffer: ArrayBuffer, offset: number, length: number): View
  BYTES_PER_ELEMENT: number
}
export type ReadSection = <View>(name: string, type: ViewType<View>) => View

/** The container: magic, version, a JSON header, then named arrays. See `docs/snapshots.md`. */
function writeSections(header: object, sections: Record<string, ArrayBufferView>): Bytes {
  const spans: Spans = {}
  let end = 0
  for (const [name, view] of Object.entries(sections)) {
    spans[name] = [end, view.byteLength]
    end = aligned(end + view.byteLength)
  }
  const json = encodeJson({ ...header, sections: spans })
  const bodyAt = aligned(PREAMBLE_BYTES + json.length)

  const bytes = new Uint8Array(bodyAt + end)
  const preamble = new DataView(bytes.buffer)
  bytes.set(MAGIC)
  preamble.setUint32(4, FORMAT_VERSION, true)
  preamble.setUint32(8, json.length, true)
  bytes.set(json, PREAMBLE_BYTES)
  for (const [name, view] of Object.entries(sections))
    bytes.set(bytesOf(view), bodyAt + spans[name]![0])
  return bytes
}

/** Reads the header. Sections are views of `bytes`, which must start on a multiple of 8. */
function readSections<Header>(bytes: Bytes): { header: Header; read: ReadSection } {
  const damaged = (why: string) => new ToolsiftError('store_damaged', `The snapshot ${why}.`)
  if (bytes.length < PREAMBLE_BYTES || !sameBytes(bytes.subarray(0, 4), MAGIC)) {
    throw damaged('does not start as a toolsift snapshot does')
  }
  const preamble = new DataView(bytes.buffer, bytes.byteOffset)
  const version = preamble.getUint32(4, true)
  if (version !== FORMAT_VERSION) {
    throw damaged(`has format ${version}, and this toolsift reads format ${FORMAT_VERSION}`)
  }
  const jsonEnd = PREAMBLE_BYTES + preamble.getUint32(8, true)
  if (jsonEnd > bytes.length) throw damaged('ends inside its header')
  const header = decodeJson(bytes.subarray(PREAMBLE_BYTES, jsonEnd)) as Header & { sections: Spans }
  const bodyAt = aligned(jsonEnd)

  return {
    header,
    read(name, type) {
      const span = header.sections[name]
      if (!span || bodyAt + span[0] + span[1] > bytes.length)
        throw damaged(`lacks its "${name}" section`)
      return new type(
        bytes.buffer,
        bytes.byteOffset + bodyAt + span[0],
        span[1] / type.BYTES_PER_ELEMENT,
      )
    },
  }
}
