import type { Command } from 'commander'
import { CONFIG_NAMES, findConfig, PULLED_FOLDER } from '../../catalog/config/names.js'
import { count } from '../../common/count.js'
import { jsonOption } from '../options.js'
import { note, print, printJson } from '../output.js'

interface Options {
  config?: string
  accept?: boolean
  json?: boolean
}

export function addPull(program: Command): void {
  program
    .command('pull')
    .description(`save live sources’ tools in ${PULLED_FOLDER}/, to commit`)
    .argument('[source...]', 'the sources to save (default: every live one)')
    .option('--config <file>', `a config, or an editor’s MCP file (default: ./${CONFIG_NAMES[0]})`)
    .option('--accept', 'take a change that may be the rename of a protected tool')
    .addOption(jsonOption())
    .action(run)
}

async function run(only: string[], options: Options, command: Command): Promise<void> {
  const { config = findConfig(), accept, json } = options
  if (!config) command.error(`error: there is no ${CONFIG_NAMES[0]} here. Name one with --config.`)
  const { pullSources } = await import('../../catalog/pull.js')
  const sources = await pullSources({ config, only, accept })

  if (json) printJson({ sources })
  if (sources.length === 0) note(`${config} has no live sources.`)
  for (const source of sources) {
    if (source.state === 'down') {
      note(`error: "${source.name}" was not saved: ${source.problem}`)
      process.exitCode = 1
    } else if (!json) print(`${source.name}: ${count(source.tools, 'tool')} in ${source.file}`)
  }
}
