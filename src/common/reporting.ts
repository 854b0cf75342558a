/** One report on long work. A task is over when `done` reaches `total`. */
export interface Progress {
  task: string
  unit: 'bytes' | 'tools' | 'queries' | 'tokens'
  done: number
  total: number
}

export type OnProgress = (progress: Progress) => void

/** `1 tool`, `4,076 tools`. */
export function count(number: number, singular: string, plural = `${singular}s`): string {
  return `${number.toLocaleString('en-US')} ${number === 1 ? singular : plural}`
}

/** The parts of a request that are timed. */
export type Phase = 'auth' | 'snapshot' | 'access' | 'embed' | 'rank'

/** Runs one phase of a request, and may record how long it took. */
export type Stopwatch = <Result>(
  phase: Phase,
  work: () => Result | Promise<Result>,
) => Result | Promise<Result>

export const UNTIMED: Stopwatch = (_, work) => work()

/** The first few of a list, and how many more there are. */
export function someOf(items: readonly string[], shown = 5, separator = ', '): string {
  const more = items.length - shown
  return items.slice(0, shown).join(separator) + (more > 0 ? ` and ${more} more` : '')
}

/** A word of a command that a message suggests, safe to paste. */
export const forShell = (word: string) =>
  /^[\w./:,-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
