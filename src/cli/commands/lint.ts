import type { Command } from 'commander'
import type { Catalog } from '../../catalog/catalog.js'
import type { Finding } from '../../catalog/lint/index.js'
import { count } from '../../common/count.js'
import { addCatalogOptions, type CatalogFlags, catalogOptionsOf } from '../catalog-options.js'
import { addStoreOptions, jsonOption, modelOption, type StoreFlags } from '../options.js'
import { print, printJson, reportWarnings } from '../output.js'

interface Options extends StoreFlags, CatalogFlags {
  /** False after `--no-confusable`. */
  confusable: boolean
  all?: boolean
}

type Placed = Finding & { place: string }

/** A spec with no descriptions would otherwise bury every other finding. */
const ADVICE_SHOWN = 10

export function addLint(program: Command): void {
  const command = program
    .command('lint')
    .description('find what will break a request or mislead a model')
  addCatalogOptions(command)
    .option('--all', `print all advice, not only ${ADVICE_SHOWN} findings a rule`)
    .option('--no-confusable', 'skip the one rule that needs the model')
  addStoreOptions(command).addOption(modelOption()).addOption(jsonOption()).action(run)
}

async function run(options: Options, command: Command): Promise<void> {
  const sources = catalogOptionsOf(options)
  if (!sources.catalog && !sources.config) command.error('error: give --catalog or --config')
  const { loadCatalog } = await import('../../catalog/load.js')
  const { lintTools } = await import('../../catalog/lint/index.js')
  const catalog = await loadCatalog(sources)
  reportWarnings(catalog.warnings)

  const found = options.confusable
    ? await lintWithModel(catalog, options)
    : lintTools(catalog.tools)
  const findings = found.map((finding) => ({
    ...finding,
    place: catalog.placeOf(finding.tool),
  }))
  const errors = findings.filter(({ severity }) => severity === 'error').length
  const totals = { tools: catalog.tools.length, errors, advice: findings.length - errors }
  if (options.json) printJson({ ...totals, findings })
  else {
    printFindings(findings, options.all)
    const advice = count(totals.advice, 'piece of advice', 'pieces of advice')
    print(`${count(totals.tools, 'tool')}: ${count(errors, 'error')}, ${advice}`)
  }
  if (errors > 0) process.exitCode = 1
}

async function lintWithModel(catalog: Catalog, flags: StoreFlags): Promise<Finding[]> {
  const { privateSnapshot } = await import('../../build/private-snapshot.js')
  const { lintSnapshot } = await import('../../library/lint-snapshot.js')
  const { withParts } = await import('../../library/parts.js')
  const { partOptionsOf } = await import('../open.js')
  const { snapshot } = await withParts(await partOptionsOf(flags), (parts) =>
    privateSnapshot(async () => catalog, 'lint', parts),
  )
  return lintSnapshot(snapshot)
}

function printFindings(findings: readonly Placed[], all = false): void {
  for (const rule of new Set(findings.map((finding) => finding.rule))) {
    const ofRule = findings.filter((finding) => finding.rule === rule)
    const shown = ofRule.filter(
      ({ severity }, i) => all || severity === 'error' || i < ADVICE_SHOWN,
    )
    for (const { place, severity, tool, message } of shown) {
      print(`${place}: ${severity} ${rule}: ${tool}\n  ${message}`)
    }
    const more = ofRule.length - shown.length
    if (more > 0) print(`… and ${more.toLocaleString('en-US')} more of ${rule}. --all prints them.`)
    print('')
  }
}
