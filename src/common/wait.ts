/** Waits for `work`, but no longer than `ms`. The work goes on either way. True if it ended in time. */
export async function endsWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: ReturnType<typeof setTimeout> | undefined
  const timeUp = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false)
  })
  return Promise.race([work.then(() => true), timeUp]).finally(() => clearTimeout(timer))
}
