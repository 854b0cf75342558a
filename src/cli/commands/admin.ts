import type { Command } from 'commander'
import { readDocuments } from '../../catalog/files.js'
import { exportBackup, importBackup, summaryOf } from '../../state/backup.js'
import { forgetFeedback, summariseFeedback } from '../../state/feedback.js'
import type { KeyGrant } from '../../state/keys.js'
import { createKey, listKeys, revokeKey } from '../../state/keys.js'
import { listSnapshots, rollback } from '../../state/pointers.js'
import { writeNewFile } from '../new-file.js'
import { openPublished, openStore } from '../open.js'
import type { StoreFlags } from '../options.js'
import {
  note,
  print,
  printAccessChanges,
  printChanges,
  printJson,
  printTable,
  reportWarnings,
} from '../output.js'

export async function runKeysCreate(flags: StoreFlags & KeyGrant): Promise<void> {
  const store = await openStore(flags)
  const made = await createKey(store, {
    ...flags,
    approve: flags.approve?.flatMap((it) => it.split(',')).map((it) => it.trim()),
  })
  if (flags.json) return printJson(made)
  note(`Made the ${made.role} key ${made.id}. It is shown only now:`)
  print(made.key)
}

export async function runKeysList(flags: StoreFlags): Promise<void> {
  const store = await openStore(flags)
  const keys = await listKeys(store)
  if (flags.json) return printJson({ keys })
  if (keys.length === 0) return print(`There are no keys in ${store.location}.`)
  printTable(
    ['id', 'role', 'scopes', 'profile', 'runs', 'approves', 'limit', 'made', 'name'],
    keys.map((key) => [
      key.id,
      key.revokedAt ? 'revoked' : key.role,
      key.scopes.join(',') || '-',
      key.profile ?? '-',
      key.run ? 'yes' : '-',
      key.approve?.join(',') || '-',
      key.rateLimit ? `${key.rateLimit}/min` : '-',
      key.createdAt.slice(0, 10),
      key.name ?? '',
    ]),
  )
}

export async function runKeysRevoke(idOrKey: string, flags: StoreFlags): Promise<void> {
  const store = await openStore(flags)
  const id = await revokeKey(store, idOrKey)
  if (flags.json) printJson({ revoked: id })
  else print(`Revoked ${id}.`)
}

export async function runSnapshots(flags: StoreFlags): Promise<void> {
  const { store, model } = await openPublished(flags)
  const list = await listSnapshots(store, model)
  if (flags.json) return printJson(list)
  if (list.snapshots.length === 0)
    return print(`Nothing has been published to ${store.location} for this model.`)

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

interface RollbackFlags extends StoreFlags {
  allowWider?: boolean
  dryRun?: boolean
}

export async function runRollback(to: string | undefined, flags: RollbackFlags): Promise<void> {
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

export async function runFeedbackList(flags: StoreFlags): Promise<void> {
  const { store, model } = await openPublished(flags)
  const tools = await summariseFeedback(store, model)
  if (flags.json) return printJson({ tools })
  if (tools.length === 0) return print(`There is no feedback in ${store.location} for this model.`)
  printTable(
    ['tool', 'reports', 'counted'],
    tools.map(({ name, reports, counted }) => [name, String(reports), String(counted)]),
  )
}

export async function runFeedbackReset(
  tool: string | undefined,
  flags: StoreFlags & { all?: boolean },
  command: Command,
): Promise<void> {
  if ((tool === undefined) === !flags.all) command.error('error: name one tool, or pass --all')
  const { store, model } = await openPublished(flags)
  await forgetFeedback(store, model, tool)
  print(`Forgot the feedback on ${tool ?? 'every tool'}. It takes effect with the next build.`)
}

export async function runExport(file: string | undefined, flags: StoreFlags): Promise<void> {
  const backup = await exportBackup(await openStore(flags), (text) => reportWarnings([text]))
  if (!file) return printJson(backup)
  // Never over an older backup, which may be the only copy of what the store has lost.
  await writeNewFile(file, JSON.stringify(backup), { mode: 0o600, advice: 'Name a new file.' })
  note(`Saved to ${file}: ${summaryOf(backup)}.`)
}

export async function runImport(
  file: string,
  flags: StoreFlags & { replace?: boolean },
): Promise<void> {
  const [document] = await readDocuments(file)
  const backup = await importBackup(await openStore(flags), document?.value, {
    replace: flags.replace,
    place: file,
  })
  print(`Imported ${summaryOf(backup)}.`)
}
