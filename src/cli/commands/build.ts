import type { Command } from 'commander'
import { count } from '../../common/count.js'
import { addCatalogOptions, type CatalogFlags, catalogOptionsOf } from '../catalog-options.js'
import { printAccessChanges, printChanges } from '../changes.js'
import {
  addStoreOptions,
  jsonOption,
  modelOption,
  numberFrom,
  type StoreFlags,
} from '../options.js'
import { print, printJson, reportWarnings } from '../output.js'

interface Flags extends CatalogFlags, StoreFlags {
  allowEmpty?: boolean
  accept?: boolean
  force?: boolean
  dryRun?: boolean
  queries?: string
  minRecall?: number
}

export function addBuild(program: Command): void {
  const command = program
    .command('build')
    .description('index a catalog and publish it to the store')
  addCatalogOptions(command)
    .option('--dry-run', 'show what would change, with access, and publish nothing')
    .option('-q, --queries <file>', 'labelled queries that the new snapshot must pass')
    .option('--min-recall <fraction>', 'the recall@5 that it must reach on them', numberFrom(0, 1))
    .option('--allow-empty', 'let an empty catalog replace a full one')
    .option('--accept', 'take a live source’s change that may be a protected tool’s rename')
    .option('--force', 'drop all cached vectors, and embed every tool')
  addStoreOptions(command).addOption(modelOption()).addOption(jsonOption()).action(run)
}

async function run(flags: Flags, command: Command): Promise<void> {
  const { allowEmpty, accept, force, queries, minRecall, json } = flags
  const catalog = catalogOptionsOf(flags)
  if (!catalog.catalog && !catalog.config)
    command.error('error: name a catalog with --catalog or --config')
  if ((queries === undefined) !== (minRecall === undefined))
    command.error('error: --queries and --min-recall go together')
  if (flags.dryRun && queries)
    command.error(
      'error: --dry-run embeds nothing, so it cannot run --queries; use `toolsift eval`',
    )

  const { partOptionsOf } = await import('../open.js')
  const { previewCatalog, publishCatalog } = await import('../../library/publish-catalog.js')
  const options = { ...catalog, ...(await partOptionsOf(flags)), allowEmpty, accept }
  if (flags.dryRun) {
    const preview = await previewCatalog(options)
    reportWarnings(preview.warnings)
    if (json) return printJson(preview)
    print(`Would publish ${count(preview.tools, 'tool')}.`)
    printChanges(preview)
    return printAccessChanges(preview.access)
  }

  const { readLabelledQueries } = await import('../labelled-queries.js')
  const gate =
    queries && minRecall !== undefined
      ? { queries: await readLabelledQueries(queries), minRecall }
      : undefined
  const report = await publishCatalog({ ...options, force, gate })
  reportWarnings(report.warnings)
  if (json) return printJson(report)
  const seconds = (report.durationMs / 1000).toFixed(1)
  print(
    `Published ${report.snapshot}: ${count(report.tools, 'tool')}, ${report.embedded} embedded, in ${seconds} s`,
  )
  printChanges(report)
}
