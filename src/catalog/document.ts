import { lazy } from '../common/async.js'

export type JsonPath = readonly (string | number)[]

/** One value read from a file: the whole of it, a line of JSON Lines, or a YAML document. */
export interface Document {
  value: unknown
  /** `file:line:column` of a value inside. The first call parses the text again. */
  locate(path: JsonPath): string
}

/** Turns offsets in `text` into `file:line:column`. */
export function lineAndColumnIn(
  text: string,
  file: string,
  firstLine = 1,
): (offset: number) => string {
  const lineStarts = lazy(() => [
    0,
    ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length),
  ])
  return (offset) => {
    const starts = lineStarts()
    let line = 0
    for (let past = starts.length; past - line > 1; ) {
      const middle = (line + past) >>> 1
      if (starts[middle]! <= offset) line = middle
      else past = middle
    }
    return `${file}:${firstLine + line}:${offset - starts[line]! + 1}`
  }
}
