import type { Command } from 'commander'
import { CONFIG_NAMES, findConfig } from '../../catalog/config/names.js'
import type { GatewayFlags } from '../gateway.js'
import { modelOption, numberFrom, scopesOption } from '../options.js'

export function addMcp(program: Command): void {
  program
    .command('mcp')
    .description('be one MCP server in place of a config’s many: search their tools, and call them')
    .option('--config <file>', `a config, or an editor’s MCP file (default: ./${CONFIG_NAMES[0]})`)
    .addOption(scopesOption())
    .option('--profile <name>', 'keep to one of the config’s profiles')
    .option('--timeout <seconds>', 'the longest that a call may take', numberFrom(0.1, 86_400), 600)
    .option(
      '-p, --port <number>',
      'serve HTTP in place of stdio; 0 takes a free port',
      numberFrom(0, 65_535, { whole: true }),
    )
    .option('--host <address>', 'the address to bind; any but loopback needs API keys', '127.0.0.1')
    .option('--keys', 'ask for API keys on loopback too, as behind a proxy')
    .option('--store <where>', 'a folder, or "upstash" (default: in the user’s cache)')
    .addOption(modelOption())
    .action(run)
}

async function run(flags: Partial<GatewayFlags>, command: Command): Promise<void> {
  const config = flags.config ?? findConfig()
  if (!config) command.error('error: name the servers with --config.')
  const { isLoopback } = await import('../../http/authenticate.js')
  const keys = flags.keys || !isLoopback(flags.host!)
  if (keys && flags.port === undefined) command.error('error: --host and --keys need --port.')
  if (keys && (flags.scopes || flags.profile)) {
    command.error('error: each API key has its own scopes and profile, so leave those options out.')
  }
  await (await import('../gateway.js')).runGateway({ ...(flags as GatewayFlags), config, keys })
}
