// The MCP SDK reads and writes messages with `JSON`, which would round a large integer. So while a
// message is in the SDK's hands, each one travels as a string with a tag that no real string has.

import { lazy } from '../../common/async.js'
import { encodeText } from '../../common/bytes.js'
import { mapLeaves } from '../../common/json.js'
import { holdsLargeInteger, isLargeInteger } from '../../common/large-integers.js'
import { LIMITS } from '../../common/limits.js'

const tag = lazy(() => `integer-${crypto.randomUUID()}:`)
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

/** JSON on its way into the SDK. Any whole line of it will do, since no string spans two. */
export function tagText(json: string): string {
  if (!holdsLargeInteger(json)) return json
  return json.replace(STRING_OR_NUMBER, (it) => (isLargeInteger(it) ? `"${tag()}${it}"` : it))
}

/** Text on its way out of the SDK, which may have put JSON inside a string, or a value in a header. */
export function untagText(text: string): string {
  if (!text.includes(tag())) return text
  return text.replace(new RegExp(`((?:\\\\?")?)${tag()}(-?\\d+)\\1`, 'g'), '$2')
}

export const tagIntegers = <Value>(value: Value): Value =>
  mapLeaves(value, (leaf) => (typeof leaf === 'bigint' ? tag() + leaf : leaf))

export const untagIntegers = <Value>(value: Value): Value =>
  mapLeaves(value, (leaf) =>
    typeof leaf === 'string' && leaf.startsWith(tag()) ? BigInt(leaf.slice(tag().length)) : leaf,
  )

/** Gives the whole lines that each chunk completes, with their ends. No chunk means that the stream is over. */
export function lineReader(): (chunk?: Uint8Array) => string[] {
  const decoder = new TextDecoder()
  let pending = ''
  return (chunk) => {
    const lines = decoder.decode(chunk, { stream: chunk !== undefined }).split(/(?<=[\r\n])/)
    const rest = chunk && !/[\r\n]/.test(lines.at(-1)!.slice(-1)) ? lines.pop()! : ''
    if (lines.length > 0) [lines[0], pending] = [pending + lines[0], '']
    pending += rest
    if (pending.length <= LIMITS.catalogFileBytes) return lines
    pending = ''
    throw new Error(`a message is larger than the limit of ${LIMITS.catalogFileBytes / 2 ** 20} MB`)
  }
}

/** The response with each line of its body changed, as it arrives. */
export function withLines(response: Response, change: (line: string) => string): Response {
  if (!response.body) return response
  const read = lineReader()
  const pass = (chunk: Uint8Array | undefined, to: TransformStreamDefaultController) => {
    const text = read(chunk).map(change).join('')
    if (text) to.enqueue(encodeText(text))
  }
  const lines = new TransformStream({ transform: pass, flush: (to) => pass(undefined, to) })
  return new Response(response.body.pipeThrough(lines), response)
}
