// What each interface adds to the library, beside a floor from the same run. Prints Markdown.
//   npm run bench:interfaces -- [--parts requests,commands,rebuild] [--small]
import { parseArgs } from 'node:util'
import { inScratchFolder } from '../src/aws/archive.js'
import { measureCommands } from './interfaces/commands.js'
import { measureRebuild } from './interfaces/rebuild.js'
import { measureRequests } from './interfaces/requests.js'
import { chosen, progress, saveResults } from './support/report.js'

const { values: flags } = parseArgs({
  options: { parts: { type: 'string' }, small: { type: 'boolean' } },
})

const PARTS: Record<string, (folder: string) => Promise<unknown>> = {
  requests: (folder) => measureRequests(flags.small ? 'azure-mcp' : 'seal-tools', folder),
  commands: (folder) => measureCommands(flags.small ? [100] : [100, 4076], folder),
  rebuild: (folder) => measureRebuild(flags.small ? 100 : 10_000, folder),
}

const results: Record<string, unknown> = {}
for (const part of chosen(flags.parts, Object.keys(PARTS))) {
  progress(part)
  results[part] = await inScratchFolder(PARTS[part]!)
}
saveResults('interfaces', results)
