import { LIMITS } from '../common/limits.js'
import { checkDimensions } from '../embedding/embedder.js'
import type { EmbeddedStep } from '../ranking/score.js'
import { countTokens, splitSteps } from '../ranking/steps.js'
import type { Snapshot } from '../snapshot/open.js'
import type { QueryEncoder } from './query-encoder.js'
import type { Degraded } from './reply.js'
import type { Stopwatch } from './stopwatch.js'

export interface Reading {
  encode: QueryEncoder
  /** With this, a model that fails is reported here and keywords alone answer. Without, the search fails. */
  onModelError?: (error: unknown) => void
  stopwatch: Stopwatch
}

/** Splits each text into steps and embeds them, within the tokens that one request may use. */
export async function readQueries(
  texts: readonly string[],
  snapshot: Snapshot,
  { encode, onModelError, stopwatch }: Reading,
): Promise<{ queries: EmbeddedStep[][]; degraded: Degraded[] }> {
  const budgets = shareOut(texts.map((text) => countTokens(text, LIMITS.embeddedTokens)))
  const split = texts.map((text, i) => splitSteps(text, budgets[i]!))
  const queries: EmbeddedStep[][] = split.map(({ steps }) => steps)
  const steps = queries.flat()
  const degraded: Degraded[] = split.some(({ cut }) => cut) ? ['query_cut'] : []
  try {
    const vectors = await stopwatch('embed', () => encode(steps.map(({ text }) => text)))
    for (const vector of vectors) checkDimensions(snapshot.model, vector, snapshot.dimensions)
    for (const [i, step] of steps.entries()) step.vector = vectors[i]
  } catch (error) {
    if (!onModelError) throw error
    onModelError(error)
    degraded.push('model_unavailable')
  }
  return { queries, degraded }
}

/** Short texts get all that they need, and long ones share the rest equally. */
function shareOut(needs: readonly number[]): number[] {
  const budgets: number[] = []
  let left: number = LIMITS.embeddedTokens
  const shortestFirst = [...needs.keys()].sort((a, b) => needs[a]! - needs[b]!)
  shortestFirst.forEach((text, served) => {
    budgets[text] = Math.floor(left / (needs.length - served))
    left -= Math.min(budgets[text], needs[text]!)
  })
  return budgets
}
