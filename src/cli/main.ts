#!/usr/bin/env node
import { Command, CommanderError } from 'commander'
import { VERSION } from '../common/version.generated.js'
import { addBuild } from './commands/build.js'
import { addEval } from './commands/eval.js'
import { addExport } from './commands/export.js'
import { addFeedback } from './commands/feedback.js'
import { addImport } from './commands/import.js'
import { addInit } from './commands/init.js'
import { addKeys } from './commands/keys.js'
import { addLint } from './commands/lint.js'
import { addMcp } from './commands/mcp.js'
import { addPull } from './commands/pull.js'
import { addPush } from './commands/push.js'
import { addRollback } from './commands/rollback.js'
import { addSearch } from './commands/search.js'
import { addServe } from './commands/serve.js'
import { addSnapshots } from './commands/snapshots.js'
import { reportError } from './output.js'

const WRONG_USAGE = 2

const program = new Command('toolsift')
  .description('Find the few tools that an agent’s task needs.')
  .version(VERSION)
  .showHelpAfterError('Add --help for usage.')
  .exitOverride()

// A command imports the product only when it runs, which keeps --help quick.
for (const add of [
  addSearch,
  addServe,
  addMcp,
  addBuild,
  addEval,
  addInit,
  addPull,
  addLint,
  addPush,
  addKeys,
  addSnapshots,
  addRollback,
  addFeedback,
  addExport,
  addImport,
])
  add(program)

// `toolsift search … | head` closes the pipe early.
process.stdout.on('error', () => process.exit())

try {
  await program.parseAsync()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : WRONG_USAGE
  else {
    reportError(error)
    process.exitCode = 1
  }
}
