#!/usr/bin/env node
import { Command, CommanderError, Option } from 'commander'
import { ROLES } from '../access/caller.js'
import { CONFIG_NAMES, PULLED_FOLDER } from '../catalog/files.js'
import { lazy } from '../common/async.js'
import { hasCode } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import { finishWork, onUnfinishedWork } from '../common/shutdown.js'
import { VERSION } from '../common/version.generated.js'
import { FORMATS } from '../tool/formats.js'
import {
  addCatalogOptions,
  addStoreOptions,
  addTeamOptions,
  encoderOption,
  jsonOption,
  listOption,
  modelOption,
  numberFrom,
  scopesOption,
} from './options.js'
import { reportError } from './output.js'

const WRONG_USAGE = 2

/** A command imports the product only when it runs, which keeps --help quick. */
const commands = {
  admin: () => import('./commands/admin.js'),
  build: () => import('./commands/build.js'),
  enrich: () => import('./commands/enrich.js'),
  eval: () => import('./commands/eval.js'),
  init: () => import('./commands/init.js'),
  lint: () => import('./commands/lint.js'),
  login: () => import('./commands/login.js'),
  search: () => import('./commands/search.js'),
  serve: () => import('./commands/serve.js'),
  worker: () => import('./commands/worker.js'),
}

function lazily<Name extends string>(
  load: () => Promise<Record<Name, (...args: never[]) => unknown>>,
  name: Name,
) {
  return async (...args: unknown[]) => void (await (await load())[name](...(args as never[])))
}

const program = new Command('toolsift')
  .description('Find the few tools that an agent’s task needs.')
  .version(VERSION)
  .showHelpAfterError('Add --help for usage.')
  .exitOverride()

const searchCommand = program
  .command('search')
  .description('find the tools for a task')
  .usage('"QUERY" ["QUERY"…] [options]')
  .argument('[query...]', 'the task in quotes, or one query for each step')
addCatalogOptions(searchCommand)
  .option(
    '-n, --limit <count>',
    'how many tools (default: 5)',
    numberFrom(1, LIMITS.results, { whole: true }),
  )
  .option('--context <text>', 'the user’s own message, blended in')
  .option('--profile <name>', 'keep to a profile’s tools')
  .addOption(listOption('--source <list>', 'keep to these sources'))
  .addOption(listOption('--category <list>', 'keep to these categories'))
  .addOption(listOption('--tag <list>', 'keep to tools with any of these tags'))
  .option('--read-only', 'keep to read-only tools')
  .addOption(listOption('--exclude <list>', 'leave these tools out'))
  .option('--min-score <score>', 'drop tools that score lower', numberFrom(0, 2))
  .option('--drop-off <share>', 'drop tools below this share of the best score', numberFrom(0, 1))
  .option(
    '--max-tokens <count>',
    'a budget for the definitions',
    numberFrom(1, 10_000_000, { whole: true }),
  )
  .addOption(
    new Option('--format <provider>', 'the shape of definitions in --json').choices(FORMATS),
  )
  .option('--explain', 'show the parts of each score')
  .option('--why <tool>', 'show one tool’s rank and indexed text, or the rule that hides it')
  .addOption(
    new Option('--url <url>', 'ask a running API, with the key in TOOLSIFT_API_KEY').conflicts([
      'catalog',
      'store',
      'stack',
      'model',
    ]),
  )
  .addOption(scopesOption())
  .addOption(encoderOption())
addStoreOptions(searchCommand)
  .addOption(modelOption())
  .addOption(jsonOption())
  .action(lazily(commands.search, 'runSearch'))

const serveCommand = program
  .command('serve')
  .description('serve a catalog and rebuild it when it changes; without one, follow the store')
addCatalogOptions(serveCommand)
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
addStoreOptions(addTeamOptions(serveCommand))
  .addOption(modelOption())
  .action(lazily(commands.serve, 'runServe'))

const mcpCommand = program
  .command('mcp')
  .description('be one MCP server in place of a config’s many: search their tools, and call them')
  .option('--config <file>', `a config, or an editor’s MCP file (default: ./${CONFIG_NAMES[0]})`)
  .addOption(scopesOption())
  .option('--profile <name>', 'keep to one of the config’s profiles')
  .option('--timeout <seconds>', 'the longest that a call may take', numberFrom(0.1, 86_400), 600)
  .option(
    '--max-processes <count>',
    'the most servers to keep running for calls',
    numberFrom(1, 10_000, { whole: true }),
    32,
  )
  .option(
    '-p, --port <number>',
    'serve HTTP in place of stdio; 0 takes a free port',
    numberFrom(0, 65_535, { whole: true }),
  )
  .option('--host <address>', 'the address to bind; any but loopback needs API keys', '127.0.0.1')
  .option('--keys', 'ask for API keys on loopback too, as behind a proxy')
  .option('--store <where>', 'a folder, or "upstash" (default: in the user’s cache)')
  .addOption(encoderOption())
  .addOption(modelOption())
  .option('--log', 'write a JSON line for each search and call (default: with keys or tokens)')
  .option('--no-log', 'write none')
  .option('--log-arguments', 'put each call’s arguments in its line')
addTeamOptions(mcpCommand).action(lazily(commands.serve, 'runMcp'))

const buildCommand = program
  .command('build')
  .description('index a catalog and publish it to the store')
addCatalogOptions(buildCommand)
  .option('--dry-run', 'show what would change, with access, and publish nothing')
  .option('-q, --queries <file>', 'labelled queries that the new snapshot must pass')
  .option('--min-recall <fraction>', 'the recall@5 that it must reach on them', numberFrom(0, 1))
  .option('--allow-empty', 'let an empty catalog replace a full one')
  .option('--accept', 'take a live source’s change that may be a protected tool’s rename')
  .option('--force', 'drop all cached vectors, and embed every tool')
addStoreOptions(buildCommand)
  .addOption(modelOption())
  .addOption(jsonOption())
  .action(lazily(commands.build, 'runBuild'))

const evalCommand = program
  .command('eval')
  .description('measure search quality on labelled queries')
addCatalogOptions(evalCommand)
  .requiredOption('-q, --queries <file>', 'lines of {"query": "…", "tools": ["…"]}')
  .option(
    '--usage <file>',
    'past use to learn from first, in the same form; the store’s feedback is left alone',
  )
  .option('--min-recall <fraction>', 'exit with 1 if recall@5 is lower', numberFrom(0, 1))
  .addOption(scopesOption())
  .addOption(encoderOption())
addStoreOptions(evalCommand)
  .addOption(modelOption())
  .addOption(jsonOption())
  .action(lazily(commands.eval, 'runEval'))

const enrichCommand = program
  .command('enrich')
  .description('have your LLM write example requests for each tool, so that search finds it')
addCatalogOptions(enrichCommand)
  .requiredOption('--llm <name>', 'the language model, such as claude-haiku-4-5 or llama3.2')
  .option(
    '--url <url>',
    'its endpoint, such as http://localhost:11434/v1 for Ollama, with any key in TOOLSIFT_LLM_KEY',
  )
  .addOption(
    new Option(
      '--provider <api>',
      'the API that it speaks (default: anthropic for a claude model with no --url)',
    ).choices(['openai', 'anthropic']),
  )
  .addOption(listOption('--source <list>', 'send only these sources’ tools'))
  .option('--count <number>', 'examples for each tool', numberFrom(1, 16, { whole: true }), 5)
  .option('--concurrency <number>', 'requests at once', numberFrom(1, 64, { whole: true }), 4)
  .option('--timeout <seconds>', 'the longest wait for one reply', numberFrom(0.1, 3600), 300)
  .option('--dry-run', 'show the cost and the first request, and send nothing')
  .option('-y, --yes', 'send without asking')
addStoreOptions(enrichCommand).addOption(modelOption()).action(lazily(commands.enrich, 'runEnrich'))

program
  .command('init')
  .description('start a config, from an editor’s MCP servers if given')
  .option(
    '--from <file>',
    'the MCP file of Claude, Cursor, VS Code, Codex, Gemini, Zed or OpenCode; it is not changed',
  )
  .option('--config <file>', 'the file to write', CONFIG_NAMES[0])
  .option('--no-check', 'do not start the servers to see which tools will ask for confirmation')
  .action(lazily(commands.init, 'runInit'))

const loginCommand = (name: string, description: string) =>
  program
    .command(name)
    .description(description)
    .argument('<source>', 'an MCP server in the config')
    .option('--config <file>', `a config, or an editor’s MCP file (default: ./${CONFIG_NAMES[0]})`)

loginCommand('login', 'sign in to an MCP server with OAuth')
  .option('--no-browser', 'only print the address of the sign-in page')
  .option('--timeout <seconds>', 'how long to wait for the sign-in', numberFrom(0.1, 3600), 300)
  .action(lazily(commands.login, 'runLogin'))
loginCommand('logout', 'forget a login, and revoke it').action(lazily(commands.login, 'runLogout'))

program
  .command('pull')
  .description(`save live sources’ tools in ${PULLED_FOLDER}/, to commit`)
  .argument('[source...]', 'the sources to save (default: every live one)')
  .option('--config <file>', `a config, or an editor’s MCP file (default: ./${CONFIG_NAMES[0]})`)
  .option('--accept', 'take a change that may be the rename of a protected tool')
  .addOption(jsonOption())
  .action(lazily(commands.build, 'runPull'))

const lintCommand = program
  .command('lint')
  .description('find what will break a request or mislead a model')
addCatalogOptions(lintCommand)
  .option('--all', 'print all advice, not only the first findings of each rule')
  .option('--no-confusable', 'skip the one rule that needs the model')
addStoreOptions(lintCommand)
  .addOption(modelOption())
  .addOption(jsonOption())
  .action(lazily(commands.lint, 'runLint'))

program
  .command('push')
  .description('upload a catalog to a deployment, whose builder then publishes it')
  .requiredOption('--stack <name>', 'the deployed stack')
  .option('-c, --catalog <path...>', 'files, folders and URLs of tools')
  .option('--config <file>', 'a config (default: the one in the working folder)')
  .option('--no-config', 'ignore the config in the working folder')
  .addOption(jsonOption())
  .action(lazily(commands.build, 'runPush'))

const keys = program.command('keys').description('make, list and revoke API keys')
const keysCommand = (name: string, description: string) =>
  addStoreOptions(keys.command(name).description(description)).addOption(jsonOption())

keysCommand('create', 'make a key, and show it once')
  .option('--name <text>', 'what the key is for')
  .addOption(new Option('--role <role>', 'what it may do').choices(ROLES).default('search'))
  .addOption(listOption('--scopes <list>', 'the scopes that it holds'))
  .option('--profile <name>', 'confine it to a profile')
  .option('--run', 'let it run tools on a deployment')
  .option(
    '--approve <pattern...>',
    'the tools whose calls it approves itself, so that nobody is asked',
  )
  .option('--rate-limit <count>', 'requests a minute', numberFrom(1, 1_000_000, { whole: true }))
  .action(lazily(commands.admin, 'runKeysCreate'))
keysCommand('list', 'show every key, without its secret').action(
  lazily(commands.admin, 'runKeysList'),
)
keysCommand('revoke', 'stop a key from working, within 10 s')
  .argument('<id>', 'the key’s id, or the key')
  .action(lazily(commands.admin, 'runKeysRevoke'))

const snapshotsCommand = program
  .command('snapshots')
  .description('list the published snapshots that are kept')
addStoreOptions(snapshotsCommand)
  .addOption(modelOption())
  .addOption(jsonOption())
  .action(lazily(commands.admin, 'runSnapshots'))

const rollbackCommand = program
  .command('rollback')
  .description('serve an earlier snapshot, and hold scheduled builds until the next build or push')
  .argument('[snapshot]', 'its id, or the start of it (default: the one before the current)')
  .option('--allow-wider', 'go ahead even if some caller would gain access')
  .option('--dry-run', 'only show what would change')
addStoreOptions(rollbackCommand)
  .addOption(modelOption())
  .addOption(jsonOption())
  .action(lazily(commands.admin, 'runRollback'))

const feedback = program
  .command('feedback')
  .description('inspect or forget what search has learnt from use')
const feedbackCommand = (name: string, description: string) =>
  addStoreOptions(feedback.command(name).description(description)).addOption(modelOption())
feedbackCommand('list', 'show how many reports each tool has')
  .addOption(jsonOption())
  .action(lazily(commands.admin, 'runFeedbackList'))
feedbackCommand('reset', 'forget a tool’s reports, from the next build on')
  .argument('[tool]', 'its name, as `feedback list` shows it')
  .option('--all', 'forget every tool’s')
  .action(lazily(commands.admin, 'runFeedbackReset'))

const exportCommand = program
  .command('export')
  .description('back up keys (hashed), profiles and feedback')
  .argument('[file]', 'where to write the backup (default: stdout)')
addStoreOptions(exportCommand).action(lazily(commands.admin, 'runExport'))

const importCommand = program
  .command('import')
  .description('add a backup’s keys, profiles and feedback to the store')
  .argument('<file>', 'what `toolsift export` wrote')
  .option('--replace', 'drop keys and profiles that the backup lacks, and mend a damaged store')
addStoreOptions(importCommand).action(lazily(commands.admin, 'runImport'))

program
  .command('worker')
  .description('write a Cloudflare Worker that serves what is published to Upstash')
  .argument('[folder]', 'where to write it', 'toolsift-worker')
  .option('--hooks <file>', 'a module that exports canAccess, providers or both')
  .addOption(modelOption())
  .action(lazily(commands.worker, 'runWorker'))

/** The listener stays until the work is done, since libraries end the process if theirs is the only one. */
function finishWorkOn(signal: NodeJS.Signals, graceMs: number): void {
  const stop = lazy(async () => {
    await finishWork(graceMs)
    process.off(signal, stop).kill(process.pid, signal)
    // A library's listener hears it later. An idle process would end first, as if it had not been stopped.
    setTimeout(() => {}, 1000)
  })
  process.on(signal, stop)
}
// Only once there is such work, since a listener cannot interrupt a busy process.
onUnfinishedWork(
  lazy(() => {
    finishWorkOn('SIGINT', 0)
    finishWorkOn('SIGHUP', 0)
    finishWorkOn('SIGTERM', 5000)
  }),
)

process.stdout.on('error', (error) => {
  // `toolsift search … | head` closes the pipe early. Any other error, such as a full disk, lost output.
  if (hasCode(error, 'EPIPE')) process.exit()
  reportError(error)
  process.exit(1)
})

try {
  await program.parseAsync()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : WRONG_USAGE
  else {
    reportError(error)
    process.exitCode = 1
  }
}
