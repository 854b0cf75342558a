import { useEffect, useState } from 'preact/hooks'

export interface Loaded<Value> {
  /** Stays while the next one loads, so that the page does not flicker. */
  value?: Value
  error?: unknown
  busy: boolean
  reload(): void
}

/** Loads again whenever `inputs` change. A load that has been overtaken is never shown. */
export function useLoad<Value>(
  load: (signal: AbortSignal) => Promise<Value | undefined>,
  inputs: readonly (string | boolean | undefined)[],
): Loaded<Value> {
  const [attempt, setAttempt] = useState(0)
  const [settled, setSettled] = useState<{ of?: string; value?: Value; error?: unknown }>({})
  const wanted = JSON.stringify([attempt, ...inputs])

  useEffect(() => {
    const controller = new AbortController()
    const settle = (outcome: typeof settled) => {
      if (!controller.signal.aborted) setSettled({ of: wanted, ...outcome })
    }
    load(controller.signal).then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error }),
    )
    return () => controller.abort()
  }, [wanted])

  const { of, value, error } = settled
  return { value, error, busy: of !== wanted, reload: () => setAttempt((last) => last + 1) }
}

/** Runs what a button asks for, one at a time, and keeps its failure to show. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; error?: unknown }>({})
  async function run(action: () => Promise<void>): Promise<void> {
    if (state.busy) return
    setState({ busy: true })
    await action().then(
      () => setState({}),
      (error: unknown) => setState({ error }),
    )
  }
  return { ...state, run }
}
