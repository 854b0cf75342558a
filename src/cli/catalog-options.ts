import type { Command } from 'commander'
import { CONFIG_NAMES, findConfig } from '../catalog/config/names.js'
import type { CatalogOptions } from '../catalog/load.js'

/** The values of the options that `addCatalogOptions` adds. */
export interface CatalogFlags {
  catalog?: string[]
  /** False after `--no-config`. */
  config?: string | false
  strict?: boolean
}

export function addCatalogOptions(command: Command): Command {
  return command
    .option('-c, --catalog <path...>', 'files, folders and URLs of tools')
    .option('--config <file>', `a config, or an editor’s MCP file (default: ./${CONFIG_NAMES[0]})`)
    .option('--no-config', 'ignore the config in the working folder')
    .option('--strict', 'fail if a live source is down')
}

/** With neither `catalog` nor `config` in the result, the user has named no catalog. */
export function catalogOptionsOf({ catalog, config, strict }: CatalogFlags): CatalogOptions {
  return { catalog, config: config === false ? undefined : (config ?? findConfig()), strict }
}
