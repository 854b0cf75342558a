import type { Bytes } from '../common/bytes.js'

// `Buffer` is several times faster than the web's functions, but a Worker may not have it.

/** Well under the most arguments that a call can take. */
const CHARACTERS_PER_CALL = 8192

export function toBase64(bytes: Bytes): string {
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
