/** Settles with `work`, or rejects as soon as `signal` aborts, whether or not the work heeds it. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort, { once: true })
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}

export interface Deadline {
  timeoutMs: number
  signal?: AbortSignal
}

/** A longer delay makes a timer fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1

export class TimeoutError extends Error {
  constructor(timeoutMs: number) {
    super(`it did not answer within ${timeoutMs / 1000} s`)
  }
}

/**
 * Runs `work` with a signal that aborts when the time is up or the caller's signal aborts. It then
 * rejects with a `TimeoutError` or the caller's reason, even if the work ignores its signal.
 */
export async function withDeadline<T>(
  { timeoutMs, signal }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted()
  const stop = new AbortController()
  const cancel = () => stop.abort(signal!.reason)
  const timeOut = () => stop.abort(new TimeoutError(timeoutMs))
  const timer = setTimeout(timeOut, Math.min(timeoutMs, LONGEST_TIMER_MS))
  signal?.addEventListener('abort', cancel)
  try {
    return await untilAborted(work(stop.signal), stop.signal)
  } finally {
    clearTimeout(timer)
    signal?.removeEventListener('abort', cancel)
  }
}

/** Waits for `work`, but no longer than `ms`. The work goes on either way. True if it ended in time. */
export async function endsWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: ReturnType<typeof setTimeout> | undefined
  const timeUp = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false)
  })
  return Promise.race([work.then(() => true), timeUp]).finally(() => clearTimeout(timer))
}

/** A signal that aborts after `ms`, or sooner with `signal`. */
export function timeoutSignal(ms: number, signal?: AbortSignal): AbortSignal {
  const timeout = AbortSignal.timeout(ms)
  if (!signal) return timeout
  // Without a listener, Node may collect a timeout that only `any` refers to, and it never fires.
  timeout.addEventListener('abort', () => {})
  return AbortSignal.any([timeout, signal])
}
