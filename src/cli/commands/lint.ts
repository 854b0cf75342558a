import type { Command } from 'commander'
import { loadCatalog } from '../../build/open-catalog.js'
import { withResources } from '../../build/resources.js'
import { openSnapshotCache } from '../../build/snapshot-cache.js'
import type { Catalog } from '../../catalog/catalog.js'
import { count } from '../../common/reporting.js'
import { lintSnapshot, lintTools } from '../../quality/lint.js'
import type { Finding } from '../../schema/replies.js'
import { catalogOptionsOf, resourceOptionsOf } from '../open.js'
import type { CatalogFlags, StoreFlags } from '../options.js'
import { print, printJson, reportWarnings } from '../output.js'

interface LintFlags extends StoreFlags, CatalogFlags {
  /** False after `--no-confusable`. */
  confusable: boolean
  all?: boolean
}

type Placed = Finding & { place: string }

/** A spec with no descriptions would otherwise bury every other finding. */
const ADVICE_SHOWN = 10

export async function runLint(options: LintFlags, command: Command): Promise<void> {
  const sources = catalogOptionsOf(options)
  if (!sources.catalog && !sources.config) command.error('error: give --catalog or --config')
  const catalog = await loadCatalog(sources)
  reportWarnings(catalog.warnings)

  const found = options.confusable
    ? await lintWithModel(catalog, options)
    : await lintTools(catalog.tools)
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
  const { snapshot } = await withResources(await resourceOptionsOf(flags), async (resources) =>
    (await openSnapshotCache('lint', resources)).build(catalog),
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
