import type { Command } from 'commander'
import { packCheckedCatalog } from '../../aws/archive.js'
import { catalogBucket } from '../../aws/bucket.js'
import { CONFIG_NAMES, findConfig } from '../../catalog/files.js'
import { ToolsiftError } from '../../common/errors.js'
import { count } from '../../common/reporting.js'
import { previewCatalog, publishCatalog } from '../../publish.js'
import { pullSources } from '../../sources/pull.js'
import { readRecord, wasEmpty } from '../../state/record.js'
import { catalogOptionsOf, readLabelledQueries, resourceOptionsOf } from '../open.js'
import type { CatalogFlags, StoreFlags } from '../options.js'
import {
  note,
  print,
  printAccessChanges,
  printChanges,
  printJson,
  reportWarnings,
} from '../output.js'

interface BuildFlags extends CatalogFlags, StoreFlags {
  allowEmpty?: boolean
  accept?: boolean
  force?: boolean
  dryRun?: boolean
  queries?: string
  minRecall?: number
}

export async function runBuild(flags: BuildFlags, command: Command): Promise<void> {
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

  const options = { ...catalog, ...(await resourceOptionsOf(flags)), allowEmpty, accept }
  if (flags.dryRun) {
    const preview = await previewCatalog(options)
    reportWarnings(preview.warnings)
    if (json) return printJson(preview)
    print(`Would publish ${count(preview.tools, 'tool')}.`)
    printChanges(preview)
    return printAccessChanges(preview.access)
  }

  const gate =
    queries && minRecall !== undefined
      ? { queries: await readLabelledQueries(queries), minRecall }
      : undefined
  const isNewStore =
    (flags.stack || flags.store === 'upstash') && !(await readRecord(options.store))
  const report = await publishCatalog({ ...options, force, gate })
  reportWarnings(report.warnings)
  if (isNewStore) note(wasEmpty(options.store))
  if (json) return printJson(report)
  const seconds = (report.durationMs / 1000).toFixed(1)
  print(
    `Published ${report.snapshot}: ${count(report.tools, 'tool')}, ${report.embedded} embedded, in ${seconds} s`,
  )
  printChanges(report)
}

interface PullFlags {
  config?: string
  accept?: boolean
  json?: boolean
}

export async function runPull(only: string[], options: PullFlags, command: Command): Promise<void> {
  const { config = findConfig(), accept, json } = options
  if (!config) command.error(`error: there is no ${CONFIG_NAMES[0]} here. Name one with --config.`)
  const sources = await pullSources({ config, only, accept })

  if (json) printJson({ sources })
  if (sources.length === 0) note(`${config} has no live sources.`)
  for (const source of sources) {
    if (source.state === 'down') {
      note(`error: "${source.name}" was not saved: ${source.problem}`)
      process.exitCode = 1
      continue
    }
    reportWarnings(source.warnings?.map((warning) => `The source "${source.name}": ${warning}`))
    if (!json) print(`${source.name}: ${count(source.tools, 'tool')} in ${source.file}`)
  }
}

interface PushFlags extends CatalogFlags {
  stack: string
  json?: boolean
}

export async function runPush({
  stack,
  catalog,
  config = findConfig(),
  json,
}: PushFlags): Promise<void> {
  const { openStack } = await import('../stack.js')
  const archive = await packCheckedCatalog({ catalog, config: config || undefined })
  const { settings, aws } = await openStack(stack)
  const { bucket } = settings
  if (!bucket) {
    const message = `The stack ${stack} has no builder. Publish with \`toolsift build --stack ${stack}\`.`
    throw new ToolsiftError('not_found', message)
  }
  await catalogBucket(aws, bucket).upload(archive)
  if (json) return printJson({ bucket, bytes: archive.length })
  print(`Uploaded ${Math.ceil(archive.length / 1024)} KB to ${bucket}, for the builder to publish.`)
  print(`\`toolsift snapshots --stack ${stack}\` shows when it has.`)
}
