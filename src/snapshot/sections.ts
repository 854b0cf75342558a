import {
  type Bytes,
  bytesOf,
  decodeJson,
  encodeJson,
  encodeText,
  sameBytes,
} from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'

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
export function writeSections(header: object, sections: Record<string, ArrayBufferView>): Bytes {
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
export function readSections<Header>(bytes: Bytes): { header: Header; read: ReadSection } {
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
