import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex } from '@noble/hashes/utils.js'
import { type Bytes, encodeText } from './bytes.js'

/** Hex digits in a content id: 128 bits. */
export const ID_LENGTH = 32

/** SHA-256 in hex, by the runtime's native code. For anything large. */
export async function digest(bytes: Bytes): Promise<string> {
  return bytesToHex(new Uint8Array(await crypto.subtle.digest('SHA-256', bytes)))
}

/** The name of immutable stored content, which is also its checksum. */
export async function contentId(bytes: Bytes): Promise<string> {
  return (await digest(bytes)).slice(0, ID_LENGTH)
}

/** The id of a short text. Synchronous, and quicker than a trip to the native thread pool. */
export function textId(text: string): string {
  return bytesToHex(sha256(encodeText(text))).slice(0, ID_LENGTH)
}
