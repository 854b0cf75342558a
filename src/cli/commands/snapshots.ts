import type { Command } from 'commander'
import { addStoreOptions, jsonOption, modelOption, type StoreFlags } from '../options.js'
import { print, printJson } from '../output.js'

export function addSnapshots(program: Command): void {
  const command = program
    .command('snapshots')
    .description('list the published snapshots that are kept')
  addStoreOptions(command).addOption(modelOption()).addOption(jsonOption()).action(run)
}

async function run(flags: StoreFlags): Promise<void> {
  const { openPublished } = await import('../open-store.js')
  const { listSnapshots } = await import('../../admin/snapshots.js')
  const { store, model } = await openPublished(flags)
  const list = await listSnapshots(store, model)
  if (flags.json) return printJson(list)
  if (list.snapshots.length === 0)
    return print(`Nothing has been published to ${store.location} for this model.`)

  const { printTable } = await import('../table.js')
  printTable(
    ['snapshot', 'built', 'tools', 'size', ''],
    list.snapshots.map(({ id, publishedAt, tools, bytes, current }) => [
      id,
      publishedAt,
      String(tools),
      `${(bytes / 1e6).toFixed(1)} MB`,
      current ? 'current' : '',
    ]),
  )
}
