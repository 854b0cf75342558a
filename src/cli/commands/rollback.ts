import type { Command } from 'commander'
import { printAccessChanges, printChanges } from '../changes.js'
import { addStoreOptions, jsonOption, modelOption, type StoreFlags } from '../options.js'
import { note, print, printJson } from '../output.js'

interface Flags extends StoreFlags {
  allowWider?: boolean
  dryRun?: boolean
}

export function addRollback(program: Command): void {
  const command = program
    .command('rollback')
    .description(
      'serve an earlier snapshot, and hold scheduled builds until the next build or push',
    )
    .argument('[snapshot]', 'its id, or the start of it (default: the one before the current)')
    .option('--allow-wider', 'go ahead even if some caller would gain access')
    .option('--dry-run', 'only show what would change')
  addStoreOptions(command).addOption(modelOption()).addOption(jsonOption()).action(run)
}

async function run(to: string | undefined, flags: Flags): Promise<void> {
  const { openPublished } = await import('../open-store.js')
  const { rollback } = await import('../../admin/snapshots.js')
  const { store, model } = await openPublished(flags)
  const { allowWider, dryRun } = flags
  const result = await rollback(store, model, { to, allowWider, dryRun })
  if (flags.json) printJson(result)
  else {
    print(`${result.applied ? 'Rolled' : 'Would roll'} back to ${result.snapshot}.`)
    printChanges(result)
    printAccessChanges(result.access)
  }
  if (result.applied || dryRun) return
  note('Nothing was rolled back, since it may widen access. Pass --allow-wider to go ahead.')
  process.exitCode = 1
}
