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

// `Buffer` is several times faster than the web's functions, but a Worker may not have it.

/** Well under the most arguments that a call can take. */
const CHARACTERS_PER_CALL = 8192

export function toBase64(bytes: Uint8Array): string {
  if (globalThis.Buffer) {
    return globalThis.Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64')
  }
  let binary = ''
  for (let at = 0; at < bytes.length; at += CHARACTERS_PER_CALL) {
    binary += String.fromCharCode(...bytes.subarray(at, at + CHARACTERS_PER_CALL))
  }
  return btoa(binary)
}

/** Undefined if the text is not padded base64. */
export function fromBase64(text: string): Bytes | undefined {
  if (text.length % 4 !== 0) return undefined
  const padding = text.endsWith('==') ? 2 : text.endsWith('=') ? 1 : 0
  const bytes = new Uint8Array((text.length / 4) * 3 - padding)
  // Both decoders skip some foreign characters, which then shows in the length.
  const length = globalThis.Buffer
    ? globalThis.Buffer.from(bytes.buffer).write(text, 'base64')
    : decodeInto(bytes, text)
  return length === bytes.length ? bytes : undefined
}

function decodeInto(bytes: Bytes, text: string): number | undefined {
  try {
    const binary = atob(text)
    for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i)
    return binary.length
  } catch {
    return undefined
  }
}

/** A regular expression that matches this very text. */
export const escapeRegExp = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
