import {
  type Answer,
  type Contender,
  OURS,
  type System,
  startContender,
  withContender,
} from '../support/contender.js'
import { accuracyOf } from '../support/datasets.js'
import { inTurns, median, quantile } from '../support/numbers.js'
import type { Workload } from './workloads.js'

export type Searching = Awaited<ReturnType<typeof measureSearching>>[number]

const medianMs = (answers: readonly Answer[]) => median(answers.map(({ ms }) => ms))

/** Every system answers each query before any gets the next. */
export async function measureSearching(workload: Workload, systems: readonly System[]) {
  const { plan, files, warmUps, queries } = workload
  const running = new Map<System, Contender>()
  try {
    for (const system of systems) {
      // At 100,000 tools toolpick's file would pass the longest string that Node can hold.
      const isSaved = plan.isReal || OURS.includes(system)
      const settings = { ...files, restore: isSaved, reuseVectors: !isSaved }
      running.set(system, await startContender(system, settings))
      // It answers once its index is open.
      await running.get(system)!.usage()
    }
    const searches = Object.fromEntries(
      [...running].map(([system, it]) => [system, (query: string) => it.search(query)]),
    )
    await inTurns(warmUps, searches)
    const answers = await inTurns(
      queries.map(({ query }) => query),
      searches,
    )

    const rows = []
    for (const [system, contender] of running) {
      const found = answers[system]!.map(({ names }) => names)
      const uncached = answers[system]!.filter((_, i) => queries[i]!.isNew)
      const ms = uncached.map((answer) => answer.ms)
      rows.push({
        size: plan.size,
        system,
        queries: queries.length,
        timedQueries: uncached.length,
        timedWithoutModel: uncached.filter(({ inferenceMs }) => inferenceMs === 0).length,
        ...accuracyOf(queries, found),
        medianMs: median(ms),
        p95Ms: quantile(ms, 0.95),
        inferenceMs: median(uncached.map(({ inferenceMs }) => inferenceMs)),
        residentMb: (await contender.usage()).residentMb,
        ...(OURS.includes(system) && {
          own: await withContender(system, { ...files, restore: true }, (it) =>
            ownPaths(it, workload),
          ),
        }),
      })
    }
    return rows
  } finally {
    await Promise.all([...running.values()].map((it) => it.stop()))
  }
}

/** What only toolsift is asked, in a process that shares the core with no other. */
async function ownPaths(toolsift: Contender, { warmUps, queries, sentences, filter }: Workload) {
  const search = (query: string) => toolsift.search(query)
  const texts = queries.map(({ query }) => query)
  await inTurns(warmUps, { search })
  const alone = (await inTurns(texts, { search })).search.filter((_, i) => queries[i]!.isNew)
  const { sentence } = await inTurns(sentences, { sentence: search })
  // A new filter, even an empty one, ranks again from cached vectors, so no inference hides its cost.
  const { repeated, unfiltered, filtered } = await inTurns(texts, {
    repeated: search,
    unfiltered: (query) => toolsift.search(query, {}),
    filtered: (query) => toolsift.search(query, filter),
  })
  if (repeated.some(({ inferenceMs }) => inferenceMs > 0))
    throw new Error('A repeat ran the model.')
  if (filtered.every(({ names }) => names.length === 0)) throw new Error('The filter kept no tool.')
  return {
    aloneMs: medianMs(alone),
    aloneInferenceMs: median(alone.map(({ inferenceMs }) => inferenceMs)),
    sentenceMs: medianMs(sentence),
    repeatedMs: medianMs(repeated),
    unfilteredMs: medianMs(unfiltered),
    filteredMs: medianMs(filtered),
  }
}
