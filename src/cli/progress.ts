import { Presets, SingleBar } from 'cli-progress'
import type { Progress } from '../common/progress.js'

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
export function endProgress(): void {
  running?.bar?.stop()
  running = undefined
}
