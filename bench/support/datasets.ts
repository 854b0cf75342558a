import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Tool } from '../../src/index.js'
import { mean } from './numbers.js'

export const DATASETS = process.env.TOOLSIFT_DATASETS ?? '../shared/datasets'
/** Real catalogs, asked in everyday words. */
export const EVERYDAY_SETS = [
  'mcp-popular',
  'arcade',
  'discord',
  'slack',
  'elasticsearch',
  'digitalocean',
]
/** Public benchmarks, whose queries mostly echo the tools' names. */
export const SETS = [
  'azure-mcp',
  'mcp-reference',
  'bfcl-live',
  'metatool',
  'toolbench',
  'seal-tools',
]

export interface Labelled {
  query: string
  /** Every tool that the query needs; none if nothing fits. */
  tools: string[]
}

export function readLines<Line>(path: string): Line[] {
  const lines = readFileSync(path, 'utf8').split('\n')
  return lines.filter((line) => line.trim()).map((line) => JSON.parse(line))
}

export function writeLines(path: string, lines: readonly object[]): string {
  writeFileSync(path, lines.map((line) => `${JSON.stringify(line)}\n`).join(''))
  return path
}

export const fileOf = (set: string, part: 'tools' | 'queries' | 'usage' | 'examples') =>
  join(DATASETS, set, `${part}.jsonl`)
export const toolsOf = (set: string) => readLines<Tool>(fileOf(set, 'tools'))
export const answerableIn = (set: string) =>
  readLines<Labelled>(fileOf(set, 'queries')).filter(({ tools }) => tools.length > 0)

/** So many items, from all along the list. */
export function spread<Item>(items: readonly Item[], count: number): Item[] {
  const length = Math.min(count, items.length)
  return Array.from({ length }, (_, i) => items[Math.floor((i * items.length) / length)]!)
}

/** As `toolsift eval` defines them, given the first five names found for each query. */
export function accuracyOf(queries: readonly Labelled[], found: readonly string[][]) {
  return {
    hitAt1: mean(queries.map(({ tools }, i) => Number(tools.includes(found[i]![0]!)))),
    recallAt5: mean(
      queries.map(({ tools }, i) => mean(tools.map((name) => Number(found[i]!.includes(name))))),
    ),
  }
}

/**
 * Seal-Tools, then the other sets, then copies up to the size. No tool that a Seal-Tools query
 * needs is copied, so its labels still hold.
 */
export function catalogOf(size: number): Tool[] {
  const byName = new Map<string, Tool>()
  for (const tool of ['seal-tools', ...SETS].flatMap(toolsOf)) {
    if (!byName.has(tool.name)) byName.set(tool.name, tool)
  }
  const real = [...byName.values()]
  const needed = new Set(answerableIn('seal-tools').flatMap(({ tools }) => tools))
  const spare = real.filter(({ name }) => !needed.has(name))
  return Array.from({ length: size }, (_, i) => {
    const copy = i - real.length
    return real[i] ?? copyOf(spare[copy % spare.length]!, Math.floor(copy / spare.length))
  })
}

/** `bench/programs/kept-vectors.js` knows a copy by this mark, a word that no real tool has. */
function copyOf(tool: Tool, round: number): Tool {
  const mark = `zq${String.fromCharCode(97 + Math.floor(round / 26), 97 + (round % 26))}`
  const source = tool.source ? `${tool.source}_${mark}` : mark
  return { ...tool, name: `${tool.name}_${mark}`, source }
}
