import { type Contender, OURS, type System, withContender } from '../support/contender.js'
import { inTurns, median, range } from '../support/numbers.js'
import type { Workload } from './workloads.js'

export type Indexing = Awaited<ReturnType<typeof measureIndexing>>
export type Starting = Awaited<ReturnType<typeof measureStarting>>[number]

const QUERY = 'refund the last invoice'
const ROUNDS = 5

async function firstAnswer(contender: Contender) {
  const { sinceStartMs } = await contender.search(QUERY)
  return { startMs: sinceStartMs, ...(await contender.usage()) }
}

/** A first start, with nothing cached. It leaves the system's index saved. */
export function measureIndexing({ plan, files }: Workload, system: System) {
  return withContender(system, { ...files, loadModelFirst: true }, async (contender) => {
    const { startMs, openMs } = await firstAnswer(contender)
    await contender.save()
    return { size: plan.size, system, indexMs: openMs, startMs }
  })
}

/** Later starts, each a new process, from the index that the system saved. */
export async function measureStarting({ plan, files }: Workload, systems: readonly System[]) {
  const starts = systems.flatMap((system) => {
    if (OURS.includes(system)) return [false, true].map((published) => ({ system, published }))
    return plan.isReal ? [{ system, published: false }] : []
  })
  const tasks = starts.map(({ system, published }, i) => {
    const start = () => withContender(system, { ...files, published, restore: true }, firstAnswer)
    return [String(i), start] as const
  })
  const rounds = await inTurns(range(ROUNDS), Object.fromEntries(tasks))
  return starts.map((start, i) => ({
    size: plan.size,
    ...start,
    startMs: median(rounds[i]!.map(({ startMs }) => startMs)),
    peakMb: median(rounds[i]!.map(({ peakMb }) => peakMb)),
  }))
}
