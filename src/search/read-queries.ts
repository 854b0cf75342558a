import type { Degraded } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { Stopwatch } from '../common/reporting.js'
import { checkDimensions } from '../embedding/embedder.js'
import { findTerm } from '../ranking/keywords.js'
import { namesListedIn, namesMentionedIn } from '../ranking/names.js'
import type { Query } from '../ranking/rank.js'
import { CALIBRATIONS } from '../ranking/settings.js'
import { expandAbbreviations, respell } from '../ranking/spelling.js'
import { keepEnds, splitSteps } from '../ranking/steps.js'
import { countTokens, termsOf } from '../ranking/words.js'
import type { Snapshot } from '../snapshot/open.js'
import type { QueryEncoder } from './query-encoder.js'

export interface QueryReader {
  encoder: QueryEncoder
  /** With this, a model that fails is reported here and keywords alone answer. Without, the search fails. */
  onModelError?: (error: unknown) => void
  stopwatch: Stopwatch
}

/** Makes queries of texts: finds names, mends typing errors, splits into steps and embeds them. */
export async function readQueries(
  texts: readonly string[],
  snapshot: Snapshot,
  list: Uint32Array,
  { encoder, onModelError, stopwatch }: QueryReader,
): Promise<{ queries: Query[]; degraded: Degraded[] }> {
  const isTuned = await encoder.isTuned()
  const calibration = CALIBRATIONS[encoder.kind][isTuned && snapshot.tuned ? 'tuned' : 'other']
  const budgets = tokenBudgets(texts)
  const degraded = new Set<Degraded>()
  const queries: Query[] = []
  for (const [i, whole] of texts.entries()) {
    const listed = namesListedIn(snapshot.names, whole, list)
    if (listed?.named.length) {
      queries.push(queryOfNames(listed.named, snapshot))
      continue
    }
    const text = keepEnds(whole, budgets[i]!)
    if (text !== whole) degraded.add('query_cut')
    const steps = splitSteps(await correctSpelling(text, snapshot, list, encoder))
    queries.push({
      steps,
      calibration,
      named: namesMentionedIn(snapshot.names, text, list),
    })
  }

  const steps = queries.flatMap((query) => query.steps).filter(({ vector }) => !vector)
  try {
    const vectors = await stopwatch('embed', () =>
      encoder.encode(
        // "My", "is" and "did" tell a tuned model what kind of action is meant.
        steps.map(({ text, gist }) => (isTuned ? text : gist)),
        snapshot,
        list,
      ),
    )
    for (const vector of vectors) checkDimensions(snapshot.model, vector, snapshot.dimensions)
    for (const [i, step] of steps.entries()) step.vector = vectors[i]
  } catch (error) {
    if (!onModelError) throw error
    onModelError(error)
    degraded.add('model_unavailable')
  }
  return { queries, degraded: [...degraded] }
}

/** A query of names needs no model: the first named tool's own vector finds the ones like it. */
function queryOfNames(named: number[][], snapshot: Snapshot): Query {
  const tool = named[0]![0]!
  const text = snapshot.tool(tool).originalName
  return {
    named,
    isOnlyNames: true,
    calibration: CALIBRATIONS.model.other,
    steps: [{ text, gist: text, vector: snapshot.vector(tool) }],
  }
}

/** Spells out short forms and mends slips of the keyboard. */
async function correctSpelling(
  typed: string,
  snapshot: Snapshot,
  list: Uint32Array,
  encoder: QueryEncoder,
): Promise<string> {
  const isKnown = (words: string) =>
    termsOf(words).every((term) => findTerm(snapshot.keywords, term, list) >= 0)
  const text = expandAbbreviations(typed, isKnown)
  const corrections = snapshot.spell(text, isKnown)
  // Only a word that the model does not know either is a slip: "charge" must not become "change".
  for (const word of corrections.keys()) if (await encoder.isWord(word)) corrections.delete(word)
  return corrections.size > 0 ? respell(text, corrections) : text
}

/** Short texts get all that they need, and long ones share the rest equally. */
function tokenBudgets(texts: readonly string[]): number[] {
  if (texts.length === 1) return [LIMITS.embeddedTokens]
  const needs = texts.map((text) => countTokens(text, LIMITS.embeddedTokens))
  const budgets: number[] = []
  let left: number = LIMITS.embeddedTokens
  const shortestFirst = [...needs.keys()].sort((a, b) => needs[a]! - needs[b]!)
  shortestFirst.forEach((text, served) => {
    budgets[text] = Math.floor(left / (needs.length - served))
    left -= Math.min(budgets[text], needs[text]!)
  })
  return budgets
}
