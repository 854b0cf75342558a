import { Presets, SingleBar } from 'cli-progress'
import { messageOf } from '../common/errors.js'
import type { Progress } from '../common/reporting.js'
import type { AccessChanges, Changes } from '../schema/replies.js'

/** Catalog text must not move the cursor, recolour the terminal or reorder a line. */
function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu, ' ')
}

/** Results go to stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`)
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, undefined, 2)}\n`)
}

/** Everything else goes to stderr. */
export function note(text: string): void {
  endProgress()
  process.stderr.write(`${printable(text)}\n`)
}

export function reportError(error: unknown): void {
  note(
    `error: ${process.env.TOOLSIFT_DEBUG && error instanceof Error ? error.stack : messageOf(error)}`,
  )
}

export function reportWarnings(warnings: readonly string[] = []): void {
  for (const warning of warnings) note(`warning: ${warning}`)
}

export const percent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`

/** Work that ends sooner needs no bar. */
const SHOW_AFTER_MS = 300
/** A log gets a line this often, in place of a moving bar. */
const LOG_EVERY_MS = 5000

let running: { task: string; startedAt: number; bar?: SingleBar } | undefined

/** Draws long work on stderr. */
export function showProgress({ task, unit, done, total }: Progress): void {
  if (running?.task !== task) endProgress()
  running ??= { task, startedAt: Date.now() }
  const isDownload = unit === 'bytes'
  const shown = (amount: number) => (isDownload ? Math.round(amount / 1000) : amount)
  if (!running.bar && (isDownload || Date.now() - running.startedAt >= SHOW_AFTER_MS)) {
    const format = `${task} {bar} {percentage}%  {value}/{total} ${isDownload ? 'kB' : unit}`
    const options = {
      format,
      barsize: 24,
      linewrap: true,
      noTTYOutput: true,
      notTTYSchedule: LOG_EVERY_MS,
    }
    running.bar = new SingleBar(options, Presets.shades_classic)
    running.bar.start(shown(total), shown(done))
  }
  running.bar?.update(shown(done))
  if (done >= total) endProgress()
}

/** Also ends the bar of work that failed, whose timer would keep the process alive. */
function endProgress(): void {
  running?.bar?.stop()
  running = undefined
}

const GAP = 2
const NARROWEST_LAST_COLUMN = 24
const WIDTH_WHEN_PIPED = 120

/** Prints aligned columns, one line a row. The last column is cut to fit the terminal. */
export function printTable(head: readonly string[], rows: readonly (readonly string[])[]): void {
  const room = process.stdout.columns || WIDTH_WHEN_PIPED
  const lines = [head, ...rows].map((row) =>
    row.map((cell) => printable(cell).replace(/\s+/g, ' ').slice(0, room)),
  )
  const widths = head
    .slice(0, -1)
    .map((_, column) => GAP + lines.reduce((most, row) => Math.max(most, row[column]!.length), 0))
  for (const row of lines) {
    const start = widths.map((width, column) => row[column]!.padEnd(width)).join('')
    const [last, left] = [
      [...row.at(-1)!],
      Math.max(NARROWEST_LAST_COLUMN, room - start.length) - GAP,
    ]
    print(
      (start + (last.length > left ? [...last.slice(0, left - 1), '…'] : last).join('')).trimEnd(),
    )
  }
}

const NAMES_SHOWN = 8

export function printChanges(changes: Changes): void {
  for (const kind of ['added', 'changed', 'removed'] as const) {
    const names = changes[kind]
    const shown = [...names.slice(0, NAMES_SHOWN), ...(names.length > NAMES_SHOWN ? ['…'] : [])]
    if (names.length > 0) print(`  ${names.length} ${kind}: ${shown.join(', ')}`)
  }
}

/** Access changes are never cut short, since someone is about to approve them. */
export function printAccessChanges({ widened, narrowed, profiles }: AccessChanges): void {
  for (const { tool, change } of widened) print(`  wider: ${tool} ${change}`)
  for (const { tool, change } of narrowed) print(`  narrower: ${tool} ${change}`)
  for (const { profile, gains, losses } of profiles) {
    if (gains.length > 0) print(`  profile ${profile} gains: ${gains.join(', ')}`)
    if (losses.length > 0) print(`  profile ${profile} loses: ${losses.join(', ')}`)
  }
}
