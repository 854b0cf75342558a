import type { Command } from 'commander'
import type { BuildReport } from '../../build/publish.js'
import {
  catalogOption,
  jsonOption,
  modelOption,
  type SharedOptions,
  storeOption,
} from '../options.js'
import { count, print, printJson, reportWarnings } from '../output.js'
import { showProgress } from '../progress.js'

interface Options extends SharedOptions {
  allowEmpty?: boolean
}

const NAMES_SHOWN = 8

export function addBuild(program: Command): void {
  program
    .command('build')
    .description('index a catalog and publish it to the store')
    .addOption(catalogOption().makeOptionMandatory())
    .option('--allow-empty', 'let an empty catalog replace a full one')
    .addOption(storeOption())
    .addOption(modelOption())
    .addOption(jsonOption())
    .action(run)
}

async function run({ catalog, store, model, allowEmpty, json }: Options): Promise<void> {
  const { publishCatalog } = await import('../../library/publish-catalog.js')
  const report = await publishCatalog({
    catalog,
    store,
    model,
    allowEmpty,
    onProgress: showProgress,
  })
  reportWarnings(report.warnings)
  if (json) printJson(report)
  else printReport(report)
}

function printReport(report: BuildReport): void {
  const { snapshot, tools, embedded, durationMs } = report
  print(
    `Published ${snapshot}: ${count(tools, 'tool')}, ${embedded} embedded, in ${(durationMs / 1000).toFixed(1)} s`,
  )
  for (const change of ['added', 'changed', 'removed'] as const) {
    const names = report[change]
    const shown = [...names.slice(0, NAMES_SHOWN), ...(names.length > NAMES_SHOWN ? ['…'] : [])]
    if (names.length > 0) print(`  ${names.length} ${change}: ${shown.join(', ')}`)
  }
}
