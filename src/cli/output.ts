import { messageOf } from '../common/errors.js'
import { endProgress } from './progress.js'

/** Catalog text must not move the cursor, recolour the terminal or reorder a line. */
export function printable(text: string): string {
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
