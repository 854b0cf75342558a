import { type Command, Option } from 'commander'
import { ROLES } from '../../access/caller.js'
import type { KeyGrant } from '../../state/keys.js'
import { addStoreOptions, jsonOption, listOption, numberFrom, type StoreFlags } from '../options.js'
import { note, print, printJson } from '../output.js'

export function addKeys(program: Command): void {
  const keys = program.command('keys').description('make, list and revoke API keys')
  const add = (name: string, description: string) =>
    addStoreOptions(keys.command(name).description(description)).addOption(jsonOption())

  add('create', 'make a key, and show it once')
    .option('--name <text>', 'what the key is for')
    .addOption(new Option('--role <role>', 'what it may do').choices(ROLES).default('search'))
    .addOption(listOption('--scopes <list>', 'the scopes that it holds'))
    .option('--profile <name>', 'confine it to a profile')
    .option('--rate-limit <count>', 'requests a minute', numberFrom(1, 1_000_000, { whole: true }))
    .action(create)
  add('list', 'show every key, without its secret').action(list)
  add('revoke', 'stop a key from working, within 10 s')
    .argument('<id>', 'the key’s id, or the key')
    .action(revoke)
}

async function open(flags: StoreFlags) {
  const { openStore } = await import('../open-store.js')
  return { store: await openStore(flags), ...(await import('../../state/keys.js')) }
}

async function create(flags: StoreFlags & KeyGrant): Promise<void> {
  const { store, createKey } = await open(flags)
  const made = await createKey(store, flags)
  if (flags.json) return printJson(made)
  note(`Made the ${made.role} key ${made.id}. It is shown only now:`)
  print(made.key)
}

async function list(flags: StoreFlags): Promise<void> {
  const { store, listKeys } = await open(flags)
  const keys = await listKeys(store)
  if (flags.json) return printJson({ keys })
  if (keys.length === 0) return print(`There are no keys in ${store.location}.`)
  const { printTable } = await import('../table.js')
  printTable(
    ['id', 'role', 'scopes', 'profile', 'limit', 'made', 'name'],
    keys.map((key) => [
      key.id,
      key.revokedAt ? 'revoked' : key.role,
      key.scopes.join(',') || '-',
      key.profile ?? '-',
      key.rateLimit ? `${key.rateLimit}/min` : '-',
      key.createdAt.slice(0, 10),
      key.name ?? '',
    ]),
  )
}

async function revoke(idOrKey: string, flags: StoreFlags): Promise<void> {
  const { store, revokeKey } = await open(flags)
  const id = await revokeKey(store, idOrKey)
  if (flags.json) printJson({ revoked: id })
  else print(`Revoked ${id}.`)
}
