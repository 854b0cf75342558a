export type Bytes = Uint8Array<ArrayBuffer>

const encoder = new TextEncoder()
// A leading U+FEFF in stored text is content, not a byte-order mark.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

export const encodeText = (text: string): Bytes => encoder.encode(text)
export const decodeText = (bytes: Uint8Array): string => decoder.decode(bytes)
export const encodeJson = (value: unknown): Bytes => encodeText(JSON.stringify(value))
export const decodeJson = (bytes: Uint8Array): unknown => JSON.parse(decodeText(bytes))

/** The same memory, seen as bytes. */
export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength)
}

export function joinBytes(parts: readonly Uint8Array[]): Bytes {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0))
  let offset = 0
  for (const part of parts) {
    joined.set(part, offset)
    offset += part.length
  }
  return joined
}

export function sameBytes(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  if (!a || !b) return a === b
  if (a.length !== b.length) return false
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false
  return true
}
