import { join } from 'node:path'
import { bareModelMs, msToOutput } from '../support/bare-model.js'
import { prepareIndex } from '../support/contender.js'
import { catalogOf, writeLines } from '../support/datasets.js'
import { inTurns, median, range } from '../support/numbers.js'
import { BIN, modelFolder } from '../support/paths.js'
import { printTable, times, whole } from '../support/report.js'

const ROUNDS = 11

/** Commands from their start to their first output, each in turn with its floor. */
export async function measureCommands(sizes: readonly number[], folder: string) {
  const model = await modelFolder()
  const rows = [
    await compare('`toolsift --help`', 'bare Node', {
      own: () => msToOutput([BIN, '--help'], 'Usage'),
      floor: () => msToOutput(['-e', 'console.log("started")'], 'started'),
    }),
  ]
  for (const size of sizes) {
    const tools = catalogOf(size)
    const query = tools[0]!.description
    const catalog = writeLines(join(folder, `${size}.jsonl`), tools)
    await prepareIndex('toolsift', { catalog, folder })
    const args = [BIN, 'search', query, '--no-config', '--store', folder, '--catalog', catalog]
    rows.push(
      await compare(`\`toolsift search\`, ${whole(size)} tools`, 'bare model script', {
        own: () => msToOutput(args, tools[0]!.name),
        floor: () => bareModelMs({ model, query }),
      }),
    )
  }
  printTable(
    'Commands, on an unchanged catalog',
    rows.map(({ command, ms, floor, floorMs }) => ({
      Command: command,
      'Median ms': whole(ms),
      Floor: floor,
      'Floor, ms': whole(floorMs),
      Ratio: times(ms / floorMs),
    })),
  )
  return rows
}

async function compare(
  command: string,
  floor: string,
  starts: Record<'own' | 'floor', () => Promise<number>>,
) {
  const timings = await inTurns(range(ROUNDS), starts)
  return { command, ms: median(timings.own), floor, floorMs: median(timings.floor) }
}
