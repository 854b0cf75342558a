// Fits the bar for a strong match on the held-out phrasebook, for `src/ranking/settings.ts`.
// Each request is asked twice: of its catalog, and of that catalog with its tool taken out.
//   npm run bench:calibrate

import { compile } from '../src/build/compile.js'
import { loadCatalog } from '../src/build/open-catalog.js'
import { openResources } from '../src/build/resources.js'
import { lazyAsync } from '../src/common/async.js'
import { UNTIMED } from '../src/common/reporting.js'
import { closenessOf, evidenceOf, mayBeStrong, weigh } from '../src/ranking/match.js'
import { toolsCalled } from '../src/ranking/names.js'
import { rank } from '../src/ranking/rank.js'
import { scoreSteps } from '../src/ranking/score.js'
import type { Evidence } from '../src/ranking/settings.js'
import { dot } from '../src/ranking/vectors.js'
import type { QueryEncoder } from '../src/search/query-encoder.js'
import { createQueryEncoder } from '../src/search/query-encoder.js'
import { readQueries } from '../src/search/read-queries.js'
import { createTableEncoder } from '../src/search/table-encoder.js'
import { openSnapshot } from '../src/snapshot/open.js'
import { createMemoryStore } from '../src/store/memory-store.js'
import { heldOutSets, withoutHeldOut } from './support/held-out.js'
import { mean } from './support/numbers.js'
import { percent, printTable, whole } from './support/report.js'

interface Case {
  /** For the whole query and each step, leaving out any that cannot be strong. */
  evidence: Evidence[]
  closeness: number
  isDestructive: boolean
  isTakenOut: boolean
  isFirst: boolean
  isFound: boolean
}

/** The share that may be strong with the right tool out. Many of those have a twin that would do. */
const TAKEN_OUT_STRONG = 0.2
/** The share of answerable requests that may be told that nothing fits. */
const ANSWERABLE_NONE = 0.005
/** A wrong match on a destructive tool counts as this many others. */
const DESTRUCTIVE_COST = 3

const resources = await openResources({ store: createMemoryStore() })
const embedder = await withoutHeldOut(resources.embedder)

async function casesFor(encoder: QueryEncoder): Promise<Case[]> {
  const cases: Case[] = []
  for (const { tools, queries } of heldOutSets()) {
    const { id, bytes } = await compile(await loadCatalog({ tools }), [], {
      ...resources,
      embedder,
    })
    const snapshot = openSnapshot(id, bytes)
    const all = Uint32Array.from(tools.keys())
    for (const {
      query: text,
      tools: [name],
    } of queries) {
      const [right] = toolsCalled(snapshot.names, name!)
      for (const list of [all, all.filter((tool) => tool !== right)]) {
        const [query] = (await readQueries([text], snapshot, list, { encoder, stopwatch: UNTIMED }))
          .queries
        if (query!.named.length > 0 || list.length === 0) continue
        const place = rank(snapshot, query!, { list, limit: 5 }).hits.findIndex(
          ({ tool }) => tool === right,
        )
        const { texts } = scoreSteps(snapshot, query!, list)
        cases.push({
          evidence: texts
            .filter((it) => mayBeStrong(snapshot, it, list))
            .map((it) => evidenceOf(snapshot, it, list)),
          closeness: closenessOf(texts, list),
          isDestructive: evidenceOf(snapshot, texts[0]!, list).destructive > 0,
          isTakenOut: list !== all,
          isFirst: place === 0,
          isFound: place >= 0,
        })
      }
    }
  }
  return cases
}

/** Logistic regression of "the tool was found" on each case's first evidence, by gradient descent. */
function fitWeights(cases: readonly Case[]): Evidence {
  const keys = Object.keys(cases[0]!.evidence[0]!) as (keyof Evidence)[]
  const columns = keys.map((key) => cases.map(({ evidence }) => evidence[0]![key]))
  const means = columns.map(mean)
  const spreads = columns.map((column, k) =>
    Math.sqrt(mean(column.map((it) => (it - means[k]!) ** 2))),
  )
  const rows = cases.map((_, i) =>
    Float32Array.from([...columns.map((column, k) => (column[i]! - means[k]!) / spreads[k]!), 1]),
  )
  const weights = new Float32Array(keys.length + 1)
  for (let step = 0; step < 1000; step++) {
    const errors = cases.map(({ isFound, evidence }, i) => {
      const cost = !isFound && evidence[0]!.destructive ? DESTRUCTIVE_COST : 1
      return cost * (1 / (1 + Math.exp(-dot(weights, rows[i]!))) - Number(isFound))
    })
    for (let k = 0; k < weights.length; k++)
      weights[k]! -= mean(errors.map((error, i) => error * rows[i]![k]!))
  }
  return Object.fromEntries(
    keys.map((key, k) => [key, Number((weights[k]! / spreads[k]!).toFixed(2))]),
  ) as Evidence
}

const encoders = {
  model: createQueryEncoder(embedder),
  table: createTableEncoder(lazyAsync(resources.tokenTable)),
}
const rows = []
for (const [kind, encoder] of Object.entries(encoders)) {
  const cases = await casesFor(encoder)
  const weights = fitWeights(cases.filter(({ evidence }) => evidence.length > 0))
  const scoreOf = ({ evidence }: Case) => Math.max(...evidence.map((it) => weigh(it, weights)))
  const found = cases.filter(({ isFound }) => isFound)
  const [answerable, takenOut] = [
    cases.filter((it) => !it.isTakenOut),
    cases.filter((it) => it.isTakenOut),
  ]
  const scores = takenOut.map(scoreOf).sort((a, b) => b - a)
  const above = Number(scores[Math.floor(TAKEN_OUT_STRONG * scores.length)]!.toFixed(2))
  const cosines = answerable.map(({ closeness }) => closeness).sort((a, b) => a - b)
  const noneBelow = Number(cosines[Math.floor(ANSWERABLE_NONE * cosines.length)]!.toFixed(2))
  console.log(kind, JSON.stringify({ noneBelow, strong: { ...weights, above } }))

  const strong = (some: Case[]) => percent(mean(some.map((it) => Number(scoreOf(it) > above))))
  rows.push({
    Encoder: kind,
    Requests: whole(answerable.length),
    'Hit@1': percent(mean(answerable.map(({ isFirst }) => Number(isFirst)))),
    'Recall@5': percent(found.length / answerable.length),
    'Strong, if found': strong(found),
    'If taken out': strong(takenOut),
    'If a destructive tool then leads': strong(
      takenOut.filter(({ isDestructive }) => isDestructive),
    ),
  })
}
printTable('The held-out phrasebook', rows)
await resources.close()
