import pMap from 'p-map'
import { applyConfig } from '../catalog/apply-config.js'
import type { Catalog } from '../catalog/catalog.js'
import { isLive, type Source } from '../catalog/config/config.js'
import { SOURCES_AT_ONCE } from '../catalog/live/read-sources.js'
import { decodeMemory } from '../catalog/live/remembered.js'
import { type Bytes, encodeJson } from '../common/bytes.js'
import { messageOf } from '../common/errors.js'
import type { LocalConfig } from './upstream-config.js'

/** A source is asked again by the first search after so long. */
const FRESH_MS = { up: 3_600_000, down: 60_000 }
const NOT_ASKED = 'it was not asked'

interface Inquiry {
  stop: AbortController
  answer?: { state: 'up' | 'down'; at: number }
  /** A catalog's memory, of which only this source's part is new. */
  remembered?: Bytes
}

/**
 * The catalog under this config, with each live source's tools as remembered. Only the source named
 * in `asking` is asked, so no other can hold it up.
 */
export async function catalogUnder(
  { config, own }: LocalConfig,
  remembered: Bytes | undefined,
  asking?: { name: string; signal: AbortSignal },
): Promise<Catalog> {
  const load = () => Promise.reject(new Error(NOT_ASKED))
  const sources = config.sources.map((source) =>
    isLive(source) && source.name !== asking?.name ? { ...source, load } : source,
  )
  const options = { signal: asking?.signal }
  const catalog = await applyConfig(own, { ...config, sources }, options, remembered)
  return { ...catalog, warnings: catalog.warnings.filter((it) => !it.includes(NOT_ASKED)) }
}

/** Asks live sources for their tools, each by itself, and keeps their latest answers. */
export function createInquiries(onAnswer: () => Promise<void>, warn: (text: string) => void) {
  const inquiries = new Map<string, Inquiry>()

  async function ask(local: LocalConfig, { name }: Source, inquiry: Inquiry, known?: Bytes) {
    const { signal } = inquiry.stop
    if (signal.aborted) return
    const problem = await catalogUnder(local, known, { name, signal }).then((catalog) => {
      inquiry.remembered = catalog.remembered
      return catalog.sources.find((source) => source.name === name)?.problem
    }, messageOf)
    if (signal.aborted) return
    if (problem) warn(`The source "${name}" is down: ${problem}`)
    await onAnswer()
    inquiry.answer = { state: problem ? 'down' : 'up', at: Date.now() }
  }

  function isDue({ name }: Source): boolean {
    if (!inquiries.has(name)) return true
    const { answer } = inquiries.get(name)!
    return answer !== undefined && Date.now() - answer.at >= FRESH_MS[answer.state]
  }

  return {
    /** Asks the sources that are due. It ends when all of them have answered or failed. */
    async refresh(local: LocalConfig, known: Bytes | undefined): Promise<void> {
      const due = local.config.sources.filter(isLive).filter(isDue)
      const started = due.map((source) => {
        const { remembered } = inquiries.get(source.name) ?? {}
        const inquiry = { stop: new AbortController(), remembered }
        inquiries.set(source.name, inquiry)
        return () => ask(local, source, inquiry, known)
      })
      await pMap(started, (start) => start(), { concurrency: SOURCES_AT_ONCE })
    },

    /** Undefined until the source has answered or failed. */
    stateOf: (name: string) => inquiries.get(name)?.answer?.state,

    /** An edit may have mended what was down, and outdates what is under way. */
    forgetAfterEdit(moved: readonly string[]): void {
      for (const [name, { answer, stop }] of inquiries) {
        if (answer?.state === 'up' && !moved.includes(name)) continue
        stop.abort()
        inquiries.delete(name)
      }
    },

    /** The stored memory, brought up to date with the answers. */
    laidOver(stored: Bytes | undefined): Bytes | undefined {
      const answers = [...inquiries].flatMap(([name, { remembered }]) =>
        remembered ? [{ name, memory: decodeMemory(remembered) }] : [],
      )
      if (answers.length === 0) return stored
      const earlier = decodeMemory(stored)
      const fresh = answers.flatMap(({ name, memory }) =>
        memory.sources.filter((source) => source.name === name),
      )
      // A source is looked up by its first entry.
      const sources = [...fresh, ...earlier.sources]
      return encodeJson({ ...answers[0]!.memory, livePatterns: earlier.livePatterns, sources })
    },

    stop(): void {
      for (const { stop } of inquiries.values()) stop.abort()
    },
  }
}
