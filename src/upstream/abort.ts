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

/** Runs `work` with a signal that aborts when the time is up, or when the caller's does. */
export async function withDeadline<T>(
  { timeoutMs, signal }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted()
  const timeUp = new AbortController()
  const late = () => timeUp.abort(new Error(`it did not answer within ${timeoutMs / 1000} s`))
  const timer = setTimeout(late, timeoutMs)
  const either = AbortSignal.any(signal ? [signal, timeUp.signal] : [timeUp.signal])
  try {
    return await untilAborted(work(either), either)
  } finally {
    clearTimeout(timer)
  }
}
