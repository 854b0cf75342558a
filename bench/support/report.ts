import { mkdirSync, writeFileSync } from 'node:fs'
import { cpus } from 'node:os'
import { join } from 'node:path'
import { KEPT } from './paths.js'

export const whole = (value: number) => Math.round(value).toLocaleString('en-US')
export const percent = (share: number) => `${(100 * share).toFixed(1)}%`
/** Two decimals for a small number, and none for a large one. */
export const figure = (value: number) =>
  Math.abs(value) >= 100 ? whole(value) : value.toFixed(Math.abs(value) >= 10 ? 1 : 2)
export const times = (ratio: number) => `${figure(ratio)}×`
export const MACHINE = `${cpus()[0]?.model.trim()}, Node ${process.versions.node}`

/** Progress goes to stderr, so that stdout is Markdown alone. */
export const progress = (text: string) =>
  console.error(`[${Math.round(performance.now() / 1000)} s] ${text}`)

export function printTable(title: string, rows: readonly Record<string, string | undefined>[]) {
  if (rows.length === 0) return
  const head = [...new Set(rows.flatMap(Object.keys))]
  const body = rows.map((row) => head.map((column) => row[column] ?? ''))
  const lines = [head, head.map(() => '---'), ...body].map((cells) => `| ${cells.join(' | ')} |`)
  console.log(`### ${title}\n\n${lines.join('\n')}\n`)
}

export function saveResults(name: string, results: unknown): void {
  const path = join(KEPT, `${name}.json`)
  mkdirSync(KEPT, { recursive: true })
  writeFileSync(path, JSON.stringify({ machine: MACHINE, date: new Date(), results }, null, 2))
  progress(`Wrote ${path}`)
}

/** The entries of a flag such as `--parts a,b`. Without the flag, all of them. */
export function chosen<Entry extends string | number>(
  flag: string | undefined,
  all: readonly Entry[],
): Entry[] {
  const asked = flag?.split(',') ?? all.map(String)
  const unknown = asked.find((name) => !all.map(String).includes(name))
  if (unknown !== undefined) throw new Error(`"${unknown}" is not one of ${all.join(', ')}.`)
  return all.filter((entry) => asked.includes(String(entry)))
}
