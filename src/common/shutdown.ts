import { endsWithin } from './deadline.js'

// Work that a process should not end in the middle of: a call, which must leave its line in the
// log, and the renewal of a login, whose old token no longer works.

const LONGEST_WAIT_MS = 15_000

const unfinished = new Map<Promise<unknown>, (() => void) | undefined>()
let onWork: (() => void) | undefined

/** @param cancel Ends the work early, in good order. Without it, the work is waited for. */
export function finishBeforeExit<T>(work: Promise<T>, cancel?: () => void): Promise<T> {
  unfinished.set(work, cancel)
  onWork?.()
  return work.finally(() => unfinished.delete(work))
}

/** For the program that owns the process, which alone may take its signals. */
export function onUnfinishedWork(listener: () => void): void {
  onWork = listener
}

/** Gives the work some time to end by itself, and then cancels what can be. */
export async function finishWork(graceMs: number): Promise<void> {
  if (unfinished.size === 0) return
  await endsWithin(graceMs, Promise.allSettled(unfinished.keys()))
  for (const cancel of unfinished.values()) cancel?.()
  await endsWithin(LONGEST_WAIT_MS, Promise.allSettled(unfinished.keys()))
  // Replies and their lines in the log follow a moment later.
  await new Promise((resolve) => setTimeout(resolve, 50))
}
