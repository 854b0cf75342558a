import { endsWithin } from '../common/deadline.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { Store } from '../store/store.js'
import { emptyRecord, readRecord, type StateRecord } from './record.js'

export interface FollowedRecord {
  record: StateRecord
  /** When the store last confirmed it. */
  confirmedAt: number
  /** The last check failed, so the store may hold something newer. */
  stale: boolean
}

export interface RecordFollower {
  store: Store
  now: () => number
  current(): Promise<FollowedRecord>
  /** Makes the next request check, so that this process sees its own edit at once. */
  expire(): void
  /** Marks answers as stale until the next check, when something that the record names will not load. */
  markStale(): void
}

export interface FollowOptions {
  /** For a process with a catalog of its own, to which a store with no record is just empty. */
  optional?: boolean
  now?: () => number
}

export const CHECK_EVERY_MS = 10_000
/** Past this, keys may have been revoked for too long to go on serving. */
const SERVE_STALE_MS = 4 * 60 * 60 * 1000
const USUAL_WAIT_MS = 200
const PATIENT_WAIT_MS = 2000

/**
 * Keeps a copy of the store's record, checked inside a request and at most every 10 s.
 * There is no timer or subscription, which a frozen Lambda could not hold.
 */
export function followRecord(
  store: Store,
  { optional, now = () => Date.now() }: FollowOptions = {},
): RecordFollower {
  let held: { record: StateRecord; confirmedAt: number } | undefined
  let checkedAt = Number.NEGATIVE_INFINITY
  let failure: ToolsiftError | undefined
  let expired = false
  let lastReadMs = 0
  let checking: Promise<void> | undefined

  const usable = () => (held && now() - held.confirmedAt <= SERVE_STALE_MS ? held : undefined)

  async function read(startedAt: number): Promise<void> {
    try {
      const sentAt = performance.now()
      const record = (await readRecord(store)) ?? (optional ? emptyRecord() : undefined)
      lastReadMs = performance.now() - sentAt
      if (!record) throw nothingPublished(store)
      if (!held || startedAt >= held.confirmedAt) held = { record, confirmedAt: startedAt }
      if (startedAt === checkedAt) failure = undefined
    } catch (cause) {
      if (startedAt !== checkedAt) return
      failure =
        cause instanceof ToolsiftError
          ? cause
          : new ToolsiftError('store_unavailable', messageOf(cause), { cause })
    }
  }

  async function check(): Promise<void> {
    // A short wait is worth its risk only with a recent record, from a store that is near.
    const isRecent = held && !expired && now() - held.confirmedAt < 2 * CHECK_EVERY_MS
    const mayHurry = isRecent && !failure && lastReadMs < USUAL_WAIT_MS / 2
    const wait = mayHurry ? USUAL_WAIT_MS : PATIENT_WAIT_MS
    checkedAt = now()
    expired = false
    if (await endsWithin(wait, read(checkedAt))) return
    failure = new ToolsiftError(
      'store_unavailable',
      `The store ${store.location} did not answer within ${wait} ms.`,
    )
  }

  return {
    store,
    now,
    async current() {
      // A check that began in a request that the platform then killed would never end.
      if (now() - checkedAt >= CHECK_EVERY_MS) checking = undefined
      if (expired) await checking
      if (expired || !usable() || now() - checkedAt >= CHECK_EVERY_MS) {
        checking ??= check().finally(() => {
          checking = undefined
        })
      }
      await checking
      const current = usable()
      if (!current) throw failure ?? nothingPublished(store)
      return { ...current, stale: failure !== undefined }
    },
    markStale() {
      failure ??= new ToolsiftError(
        'store_unavailable',
        `The store ${store.location} is not answering.`,
      )
    },
    expire() {
      expired = true
    },
  }
}

export function nothingPublished(store: Store, what = 'Nothing'): ToolsiftError {
  return new ToolsiftError(
    'no_snapshot',
    `${what} has been published to ${store.location}. Run \`toolsift build\`.`,
  )
}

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
