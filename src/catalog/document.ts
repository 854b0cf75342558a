export type JsonPath = readonly (string | number)[]

/** One value read from a file: the whole of it, a line of JSON Lines, or a YAML document. */
export interface Document {
  value: unknown
  /** `file:line:column` of a value inside. It parses the text again, so call it only for a message. */
  locate(path: JsonPath): string
}

export function positionIn(text: string, offset: number, file: string, firstLine = 1): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/)
  return `${file}:${firstLine + lines.length - 1}:${lines.at(-1)!.length + 1}`
}
