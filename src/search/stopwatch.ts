/** The parts of a request that are timed. */
export type Phase = 'auth' | 'snapshot' | 'access' | 'embed' | 'rank'

/** Runs one phase of a request, and may record how long it took. */
export type Stopwatch = <Result>(
  phase: Phase,
  work: () => Result | Promise<Result>,
) => Result | Promise<Result>

export const UNTIMED: Stopwatch = (_, work) => work()
