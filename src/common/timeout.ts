/** A signal that aborts after `ms`, or sooner with `signal`. */
export function timeoutSignal(ms: number, signal?: AbortSignal): AbortSignal {
  const timeout = AbortSignal.timeout(ms)
  if (!signal) return timeout
  // Without a listener, Node may collect a timeout that only `any` refers to, and it never fires.
  timeout.addEventListener('abort', () => {})
  return AbortSignal.any([timeout, signal])
}
