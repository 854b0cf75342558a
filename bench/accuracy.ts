// Accuracy on the everyday sets and the benchmark sets, through `toolsift eval`. Prints Markdown.
//   npm run bench:accuracy -- [--sets azure-mcp,…] [--parts sets,examples,usage] [--peers]

import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { inScratchFolder } from '../src/aws/archive.js'
import { EXAMPLES_FILE } from '../src/catalog/files.js'
import type { Evaluation } from '../src/index.js'
import { nameTool } from '../src/tool/name.js'
import { installPeers, PEERS, type System, withContender } from './support/contender.js'
import {
  accuracyOf,
  answerableIn,
  EVERYDAY_SETS,
  fileOf,
  type Labelled,
  readLines,
  SETS,
  toolsOf,
  writeLines,
} from './support/datasets.js'
import { mean, sum } from './support/numbers.js'
import { BIN, KEPT } from './support/paths.js'
import { chosen, percent, printTable, progress, saveResults, whole } from './support/report.js'

type Accuracy = Pick<Evaluation, 'hitAt1' | 'recallAt5'>

const ENCODERS = { toolsift: 'onnx', 'toolsift, token table': 'table' }
const SETS_WITH_USAGE = ['metatool', 'seal-tools']

const { values: flags } = parseArgs({
  options: { sets: { type: 'string' }, parts: { type: 'string' }, peers: { type: 'boolean' } },
})
const wanted = chosen(flags.sets, [...EVERYDAY_SETS, ...SETS])
const parts = chosen(flags.parts, ['sets', 'examples', 'usage'])

const cell = ({ hitAt1, recallAt5 }: Accuracy) =>
  `${(100 * hitAt1).toFixed(1)} / ${(100 * recallAt5).toFixed(1)}`

/** The store is kept, so only a first run embeds the catalogs. */
function evaluate(set: string, more: Record<string, string> = {}) {
  progress(`${set}: toolsift eval`)
  const options = { store: join(KEPT, 'store'), queries: fileOf(set, 'queries'), ...more }
  const given = Object.entries({ catalog: fileOf(set, 'tools'), ...options })
  const args = [
    BIN,
    'eval',
    '--json',
    ...(more.config ? [] : ['--no-config']),
    ...given.flatMap(([k, v]) => [`--${k}`, v]),
  ]
  const output = execFileSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 2 ** 28 })
  const { misses, ...evaluation }: Evaluation = JSON.parse(output)
  return evaluation
}

function evaluatePeer(peer: System, set: string, folder: string): Promise<Accuracy> {
  progress(`${set}: ${peer}`)
  const settings = { catalog: fileOf(set, 'tools'), folder, reuseVectors: true }
  return withContender(peer, settings, async (contender) => {
    const queries = answerableIn(set)
    const found: string[][] = []
    for (const { query } of queries) found.push((await contender.search(query)).names)
    return accuracyOf(queries, found)
  })
}

async function measureSets(folder: string, kind: string, all: readonly string[]) {
  const sets = all.filter((set) => wanted.includes(set))
  if (sets.length === 0) return undefined
  const ours = Object.entries(ENCODERS).map(([system, encoder]) => ({
    system,
    bySet: sets.map((set) => evaluate(set, { encoder })),
  }))
  const peers = []
  if (flags.peers) installPeers()
  for (const system of flags.peers ? PEERS : []) {
    const bySet: Accuracy[] = []
    for (const set of sets) bySet.push(await evaluatePeer(system, set, folder))
    peers.push({ system, bySet })
  }

  printTable(
    `${kind} sets: hit@1 / recall@5, in percent`,
    [...ours, ...peers].map(({ system, bySet }) => ({
      System: system,
      ...Object.fromEntries(sets.map((set, i) => [set, cell(bySet[i]!)])),
      Mean: cell({
        hitAt1: mean(bySet.map(({ hitAt1 }) => hitAt1)),
        recallAt5: mean(bySet.map(({ recallAt5 }) => recallAt5)),
      }),
    })),
  )
  printTable(
    'Match levels, over all the sets’ queries together',
    ours.flatMap(({ system, bySet }) => pooledMatches(system, bySet)),
  )
  printTable(
    'What strong is worth, and lookups',
    ours.map(({ system, bySet }) => pooledWorth(system, bySet)),
  )
  return { sets, systems: [...ours, ...peers] }
}

function pooledMatches(system: string, bySet: readonly Pick<Evaluation, 'matches'>[]) {
  return (['answerable', 'unanswerable'] as const).flatMap((kind) => {
    const counts = bySet.map(({ matches }) => matches[kind])
    const total = sum(counts.flatMap(Object.values))
    const shares = (['strong', 'weak', 'none'] as const).map((level) => [
      level,
      percent(sum(counts.map((count) => count[level])) / total),
    ])
    const row = { System: system, Queries: `${whole(total)} ${kind}` }
    return total > 0 ? [{ ...row, ...Object.fromEntries(shares) }] : []
  })
}

function pooledWorth(system: string, bySet: readonly Omit<Evaluation, 'misses'>[]) {
  const total = (pick: (one: (typeof bySet)[number]) => number) => sum(bySet.map(pick))
  const right = total(({ found }) => found.strong)
  const needed = total(({ lookups }) => lookups.needed)
  return {
    System: system,
    'Strong replies that hold the tool': percent(
      right / total(({ matches }) => matches.answerable.strong + matches.unanswerable.strong),
    ),
    'Found tools that are strong': percent(right / total(({ found }) => found.all)),
    'Lookups returned': needed ? percent(total(({ lookups }) => lookups.returned) / needed) : '',
  }
}

/** `mcp-popular` with five examples for each tool, in the file that `toolsift enrich` would write. */
function measureExamples(folder: string) {
  const set = 'mcp-popular'
  const lines = readLines<{ tool: string; examples: string[] }>(fileOf(set, 'examples'))
  const names = new Map(toolsOf(set).map((tool) => [tool.name, nameTool(tool).name]))
  writeLines(join(folder, EXAMPLES_FILE), [
    Object.fromEntries(lines.map(({ tool, examples }) => [names.get(tool), examples])),
  ])
  const config = writeLines(join(folder, 'toolsift.yaml'), [{}])
  const [before, after] = [evaluate(set), evaluate(set, { config })]
  printTable('Examples: hit@1 / recall@5, in percent', [
    { Set: set, Without: cell(before), With: cell(after) },
  ])
  return { before, after }
}

/** Every other tool gets its usage, and the queries that need only the rest are scored. */
function withHalfTheUsage(set: string, half: number, folder: string) {
  const used = new Set(toolsOf(set).flatMap(({ name }, i) => (i % 2 === half ? [name] : [])))
  const replayed = readLines<Labelled>(fileOf(set, 'usage')).filter(({ tools }) =>
    tools.every((name) => used.has(name)),
  )
  const others = answerableIn(set).filter(({ tools }) => !tools.some((name) => used.has(name)))
  const queries = writeLines(join(folder, 'queries.jsonl'), others)
  const usage = writeLines(join(folder, 'usage.jsonl'), replayed)
  return {
    name: `${set}, ${half === 0 ? 'odd' : 'even'} tools have usage: the others`,
    before: evaluate(set, { queries }),
    after: evaluate(set, { queries, usage }),
  }
}

async function measureUsage(folder: string) {
  const rows = SETS_WITH_USAGE.filter((set) => wanted.includes(set)).map((set) => ({
    name: set,
    before: evaluate(set),
    after: evaluate(set, { usage: fileOf(set, 'usage') }),
  }))
  // Only MetaTool has usage for every tool.
  if (wanted.includes('metatool')) {
    rows.push(...[0, 1].map((half) => withHalfTheUsage('metatool', half, folder)))
  }
  printTable(
    'Learning from use: hit@1 / recall@5, in percent',
    rows.map(({ name, before, after }) => ({
      Set: name,
      Queries: whole(after.queries),
      'Without usage': cell(before),
      'With usage': cell(after),
      'Change in recall@5, points': (100 * (after.recallAt5 - before.recallAt5)).toFixed(1),
    })),
  )
  return rows
}

saveResults('accuracy', {
  everyday:
    parts.includes('sets') &&
    (await inScratchFolder((it) => measureSets(it, 'Everyday', EVERYDAY_SETS))),
  benchmarks:
    parts.includes('sets') && (await inScratchFolder((it) => measureSets(it, 'Benchmark', SETS))),
  examples:
    parts.includes('examples') && (await inScratchFolder(async (it) => measureExamples(it))),
  usage: parts.includes('usage') ? await inScratchFolder(measureUsage) : undefined,
})
