import { endsWithin } from '../common/wait.js'
import { CHECK_EVERY_MS, SERVE_STALE_MS } from './follow-record.js'

export interface Latest<Value> {
  value: Value
  /** False while what the record names has yet to load, and the value before it stands in. */
  isCurrent: boolean
  /** Why it has not loaded, if it is more than slow. */
  failure?: unknown
}

/** What the record names now, and how to load it. */
export interface Wanted<Value> {
  id: string
  /** When the store last confirmed the record. */
  confirmedAt: number
  load: () => Promise<Value>
}

interface Attempt {
  id: string
  startedAt: number
  running?: Promise<void>
  failure?: { error: unknown; at: number }
}

/** How long a request waits for a new value when the one before could answer. */
const LOAD_WAIT_MS = 2000
/** A load that began in a request that the platform then killed would never end. */
const ABANDON_MS = 10 * 60_000

/** Holds an immutable value that the record names, and moves to each new one once it has loaded. */
export function followLatest<Value>(
  now: () => number,
): (wanted: Wanted<Value>) => Promise<Latest<Value>> {
  let held: { id: string; value: Value; currentAt: number } | undefined
  let attempt: Attempt | undefined

  const usable = () => (held && now() - held.currentAt <= SERVE_STALE_MS ? held : undefined)

  function start({ id, load }: Wanted<Value>): Attempt {
    if (attempt?.id !== id || now() - attempt.startedAt > ABANDON_MS)
      attempt = { id, startedAt: now() }
    const own = attempt
    const resting = usable() && own.failure && now() - own.failure.at < CHECK_EVERY_MS
    if (own.running || resting) return own
    own.running = load().then(
      (value) => {
        own.running = undefined
        if (attempt === own || !usable()) held = { id, value, currentAt: now() }
      },
      (error: unknown) => {
        own.running = undefined
        own.failure = { error, at: now() }
      },
    )
    return own
  }

  return async (wanted) => {
    attempt = held?.id === wanted.id ? undefined : start(wanted)
    const own = attempt
    if (own?.running) await (usable() ? endsWithin(LOAD_WAIT_MS, own.running) : own.running)

    const isCurrent = held?.id === wanted.id
    if (held && isCurrent) held.currentAt = wanted.confirmedAt
    const answer = isCurrent ? held : usable()
    if (!answer) throw own?.failure?.error
    return { value: answer.value, isCurrent, failure: own?.failure?.error }
  }
}
