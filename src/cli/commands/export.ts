import type { Command } from 'commander'
import { hasCode } from '../../common/errors.js'
import { addStoreOptions, type StoreFlags } from '../options.js'
import { note, printJson } from '../output.js'

export function addExport(program: Command): void {
  const command = program
    .command('export')
    .description('back up keys (hashed), profiles and feedback')
    .argument('[file]', 'where to write the backup (default: stdout)')
  addStoreOptions(command).action(run)
}

async function run(file: string | undefined, flags: StoreFlags): Promise<void> {
  const { openStore } = await import('../open-store.js')
  const { exportBackup, summaryOf } = await import('../../admin/backup.js')
  const backup = await exportBackup(await openStore(flags))
  if (!file) return printJson(backup)
  const { writeFile } = await import('node:fs/promises')
  // Never over an older backup, which may be the only copy of what the store has lost.
  await writeFile(file, JSON.stringify(backup), { mode: 0o600, flag: 'wx' }).catch(
    (error: unknown) => {
      throw hasCode(error, 'EEXIST') ? new Error(`${file} already exists. Name a new file.`) : error
    },
  )
  note(`Saved to ${file}: ${summaryOf(backup)}.`)
}
