import type { Command } from 'commander'
import { addStoreOptions, type StoreFlags } from '../options.js'
import { print } from '../output.js'

export function addImport(program: Command): void {
  const command = program
    .command('import')
    .description('add a backup’s keys, profiles and feedback to the store')
    .argument('<file>', 'what `toolsift export` wrote')
    .option('--replace', 'drop keys and profiles that the backup lacks, and mend a damaged store')
  addStoreOptions(command).action(run)
}

async function run(file: string, flags: StoreFlags & { replace?: boolean }): Promise<void> {
  const { openStore } = await import('../open-store.js')
  const { readDocuments } = await import('../../catalog/files.js')
  const { importBackup, summaryOf } = await import('../../admin/backup.js')
  const [document] = await readDocuments(file)
  const backup = await importBackup(await openStore(flags), document?.value, {
    replace: flags.replace,
    place: file,
  })
  print(`Imported ${summaryOf(backup)}.`)
}
