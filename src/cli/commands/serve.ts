import type { Command } from 'commander'
import { messageOf } from '../../common/errors.js'
import type { ToolSearch } from '../../library/tool-search.js'
import {
  catalogOption,
  modelOption,
  numberFrom,
  type SharedOptions,
  scopesOption,
  storeOption,
} from '../options.js'
import { count, note, print, reportError, reportWarnings } from '../output.js'

interface Options extends SharedOptions {
  port: number
}

export function addServe(program: Command): void {
  program
    .command('serve')
    .description('serve a catalog and rebuild it when it changes; without one, follow the store')
    .addOption(catalogOption())
    .option(
      '-p, --port <number>',
      'the port on 127.0.0.1; 0 takes a free one',
      numberFrom(0, 65_535, { whole: true }),
      8787,
    )
    .addOption(scopesOption())
    .addOption(storeOption())
    .addOption(modelOption())
    .action(run)
}

async function run(options: Options): Promise<void> {
  const { openSearch } = await import('../open.js')
  const { createApp } = await import('../../http/app.js')
  const { listen } = await import('../listen.js')
  const search = await openSearch(options)
  const { tools } = await search.status()
  const query = await sampleQuery(search)
  // Loads the model, so that a fault shows now and the first request is quick.
  await search.search(query)

  const url = await listen(createApp({ search, onError: reportError }).fetch, options.port)
  if (options.catalog) {
    const { watchCatalog } = await import('../../catalog/watch.js')
    await watchCatalog(options.catalog, () => rebuild(search), reportError)
    // An edit made during the first build came before the watch began.
    await rebuild(search)
  }
  const body = JSON.stringify({ query, limit: 3, detail: 'summary' })
  print(
    `Serving ${count(tools, 'tool')} at ${url}. Try:\n\n  curl -s ${url}/v1/search -d '${body}'\n`,
  )
}

async function rebuild(search: ToolSearch): Promise<void> {
  const before = search.loaded?.snapshot
  try {
    const { snapshot, tools, embedded, warnings } = await search.reload()
    if (snapshot === before) return
    reportWarnings(warnings)
    note(`Rebuilt: ${count(tools, 'tool')}, ${embedded} embedded.`)
  } catch (error) {
    note(`error: ${messageOf(error)}\nThe last good catalog is still being served.`)
  }
}

/** The start of a tool's description, reduced to words so that it is safe to paste into a shell. */
async function sampleQuery(search: ToolSearch): Promise<string> {
  const { tools } = await search.listTools({ limit: 1 })
  const sentence = tools[0]?.definition.description.split(/[.,:(\n]/)[0] ?? ''
  return (
    sentence
      .match(/[\p{L}\p{N}]+/gu)
      ?.slice(0, 8)
      .join(' ')
      .toLowerCase() ?? 'send a message'
  )
}
