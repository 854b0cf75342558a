import type { Command } from 'commander'
import { addCatalogOptions } from '../catalog-options.js'
import {
  addStoreOptions,
  encoderOption,
  modelOption,
  numberFrom,
  scopesOption,
} from '../options.js'
import type { ServeFlags } from '../server.js'

export function addServe(program: Command): void {
  const command = program
    .command('serve')
    .description('serve a catalog and rebuild it when it changes; without one, follow the store')
  addCatalogOptions(command)
    .option(
      '-p, --port <number>',
      'the port; 0 takes a free one',
      numberFrom(0, 65_535, { whole: true }),
      8787,
    )
    .option('--host <address>', 'the address to bind; any but loopback needs API keys', '127.0.0.1')
    .option('--keys', 'ask for API keys on loopback too, as behind a proxy')
    .option('--log', 'print a JSON line for each request')
    .addOption(scopesOption())
    .addOption(encoderOption())
  addStoreOptions(command)
    .addOption(modelOption())
    .action(async (flags: ServeFlags) => (await import('../server.js')).serve(flags))
}
