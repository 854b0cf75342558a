import { join } from 'node:path'
import type { BuildReport } from '../../src/index.js'
import { toolsift } from '../support/built.js'
import { prepareIndex } from '../support/contender.js'
import { catalogOf, writeLines } from '../support/datasets.js'
import { inTurns, median, msOf, range } from '../support/numbers.js'
import { printTable, whole } from '../support/report.js'

const ROUNDS = 5

/** From an edited file to a new snapshot, in a process that has the model loaded. */
export async function measureRebuild(size: number, folder: string) {
  const tools = catalogOf(size)
  const catalog = writeLines(join(folder, 'tools.jsonl'), tools)
  await prepareIndex('toolsift', { catalog, folder })
  const model = await toolsift.createOnnxEmbedder({ threads: 1 })
  await model.warmUp()
  const options = { catalog, store: folder, model }
  const search = await toolsift.createToolSearch(options)

  const afterAnEdit = (build: () => Promise<BuildReport>) => () => {
    tools[0]!.description = `Edited. ${tools[0]!.description}`
    writeLines(catalog, tools)
    return msOf(async () => {
      const { embedded } = await build()
      if (embedded !== 1) throw new Error(`One edit embedded ${embedded} tools.`)
    })
  }
  const timings = await inTurns(range(ROUNDS), {
    '`reload`, as `toolsift serve` does': afterAnEdit(search.reload),
    '`publishCatalog`, as `toolsift build` does': afterAnEdit(() =>
      toolsift.publishCatalog(options),
    ),
  }).finally(model.close)

  const rows = Object.entries(timings).map(([how, ms]) => ({ how, size, medianMs: median(ms) }))
  printTable(
    `Rebuild after one edit, ${whole(size)} tools`,
    rows.map(({ how, medianMs }) => ({ Through: how, 'Median ms': whole(medianMs) })),
  )
  return rows
}
