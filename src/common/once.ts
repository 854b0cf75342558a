/** Runs `create` on first use and keeps the result. */
export function lazy<T>(create: () => T): () => T {
  let made: { value: T } | undefined
  return () => {
    made ??= { value: create() }
    return made.value
  }
}

/** Like `lazy`, for async work: callers share one attempt, and a failed one is not kept. */
export function onceItSucceeds<T>(create: () => Promise<T>): () => Promise<T> {
  let attempt: Promise<T> | undefined
  return () => {
    attempt ??= create().catch((error: unknown) => {
      attempt = undefined
      throw error
    })
    return attempt
  }
}
