export const sum = (values: readonly number[]) => values.reduce((total, n) => total + n, 0)
export const mean = (values: readonly number[]) => sum(values) / values.length
export const quantile = (values: readonly number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * values.length)]!
export const median = (values: readonly number[]) => quantile(values, 0.5)
export const rounded = (value: number, digits = 0) => Number(value.toFixed(digits))

export async function msOf(work: () => unknown): Promise<number> {
  const startedAt = performance.now()
  await work()
  return performance.now() - startedAt
}

/** Runs every task once a round, so that all meet the same load, and each goes first as often. */
export async function inTurns<Name extends string, Round, Result>(
  rounds: readonly Round[],
  tasks: Record<Name, (round: Round) => Promise<Result>>,
): Promise<Record<Name, Result[]>> {
  const names = Object.keys(tasks) as Name[]
  const results = {} as Record<Name, Result[]>
  for (const name of names) results[name] = []
  for (const [i, round] of rounds.entries()) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(i + turn) % names.length]!
      results[name].push(await tasks[name](round))
    }
  }
  return results
}

export const range = (length: number) => Array.from({ length }, (_, i) => i)
