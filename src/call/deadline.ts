import { Refusal } from './outcome.js'

/** A longer delay makes a timer fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

/** Runs `work` until it ends, time is up or `outer` aborts, even if it ignores its signal. */
export async function withDeadline<T>(
  name: string,
  timeoutMs: number,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  if (outer.aborted) throw new Refusal('cancelled', `The call was cancelled before ${name} ran.`)
  const controller = new AbortController()
  const stopped = new Promise<never>((_, reject) => {
    controller.signal.addEventListener('abort', () => reject(controller.signal.reason))
  })
  const stop = (code: 'cancelled' | 'timeout', what: string) =>
    controller.abort(new Refusal(code, `${name} ${what}. It may still have taken effect.`))
  const cancel = () => stop('cancelled', 'was cancelled')
  const timer = setTimeout(
    () => stop('timeout', `did not answer within ${timeoutMs / 1000} s`),
    Math.min(timeoutMs, LONGEST_TIMER_MS),
  )
  outer.addEventListener('abort', cancel)
  try {
    return await Promise.race([stopped, work(controller.signal)])
  } finally {
    clearTimeout(timer)
    outer.removeEventListener('abort', cancel)
  }
}
