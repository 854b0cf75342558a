import { pipeline, Transform, Writable } from 'node:stream'
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'
import { lineReader, tagText, untagText } from '../sources/mcp/wire.js'

/** The SDK's transport over this process's stdio, with large integers kept exact both ways. */
export function stdioTransport(): StdioServerTransport {
  const readLines = lineReader()
  const input = new Transform({
    transform(chunk, _, done) {
      try {
        done(undefined, readLines(chunk).map(tagText).join(''))
      } catch (error) {
        done(error as Error)
      }
    },
  })
  // The transport hears of an error from its input.
  pipeline(process.stdin, input, () => {})
  const output = new Writable({
    decodeStrings: false,
    write: (message: string, _, done) => process.stdout.write(untagText(message), done),
  })
  return new StdioServerTransport(input, output)
}
