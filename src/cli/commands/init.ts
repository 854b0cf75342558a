import { realpathSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Command } from 'commander'
import { CONFIG_NAMES } from '../../catalog/config/names.js'
import { count } from '../../common/count.js'
import { note, printJson, reportWarnings } from '../output.js'

interface Options {
  config: string
  from?: string
}

export function addInit(program: Command): void {
  program
    .command('init')
    .description('start a config, from an editor’s MCP servers if given')
    .option('--from <file>', 'the MCP file of Claude, Cursor or VS Code; it is not changed')
    .option('--config <file>', 'the file to write', CONFIG_NAMES[0])
    .action(run)
}

async function run({ config, from }: Options): Promise<void> {
  const { startConfig } = await import('../../catalog/config/start-config.js')
  const { sources, variables, warnings } = await startConfig(config, from)
  reportWarnings(warnings)
  if (from === undefined) {
    return note(`Wrote ${config}. Add a source to it, then try: toolsift search "a task"`)
  }

  note(`Wrote ${config} with ${count(sources.length, 'source')}: ${sources.join(', ')}.`)
  if (variables.size > 0) {
    note('Values that may be secret stay out of it. Set these variables wherever toolsift runs.')
  }
  note(`In ${from}, put this entry in place of those servers:\n`)
  printJson({
    toolsift: {
      // This very install. From an editor's folder, `npx` would download whatever has the name.
      command: process.execPath,
      args: [realpathSync(process.argv[1]!), 'mcp', '--config', resolve(config)],
      ...(variables.size > 0 && { env: Object.fromEntries(variables) }),
    },
  })
}
