import type { Command } from 'commander'
import { addStoreOptions, jsonOption, modelOption, type StoreFlags } from '../options.js'
import { print, printJson } from '../output.js'

export function addFeedback(program: Command): void {
  const feedback = program
    .command('feedback')
    .description('inspect or forget what search has learnt from use')
  const add = (name: string, description: string) =>
    addStoreOptions(feedback.command(name).description(description)).addOption(modelOption())
  add('list', 'show how many reports each tool has').addOption(jsonOption()).action(list)
  add('reset', 'forget a tool’s reports, from the next build on')
    .argument('[tool]', 'its name, as `feedback list` shows it')
    .option('--all', 'forget every tool’s')
    .action(reset)
}

async function open(flags: StoreFlags) {
  const { openPublished } = await import('../open-store.js')
  return { ...(await openPublished(flags)), ...(await import('../../admin/feedback.js')) }
}

async function list(flags: StoreFlags): Promise<void> {
  const { store, model, summariseFeedback } = await open(flags)
  const tools = await summariseFeedback(store, model)
  if (flags.json) return printJson({ tools })
  if (tools.length === 0) return print(`There is no feedback in ${store.location} for this model.`)
  const { printTable } = await import('../table.js')
  printTable(
    ['tool', 'reports', 'counted'],
    tools.map(({ name, reports, counted }) => [name, String(reports), String(counted)]),
  )
}

async function reset(
  tool: string | undefined,
  flags: StoreFlags & { all?: boolean },
  command: Command,
): Promise<void> {
  if ((tool === undefined) === !flags.all) command.error('error: name one tool, or pass --all')
  const { store, model, forgetFeedback } = await open(flags)
  await forgetFeedback(store, model, tool)
  print(`Forgot the feedback on ${tool ?? 'every tool'}. It takes effect with the next build.`)
}
