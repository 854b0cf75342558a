import { scoreKeywords } from './keywords.js'
import type { Postings } from './postings.js'
import type { Scanner } from './scanner.js'
import { RANKING } from './settings.js'
import type { Step } from './steps.js'
import { bestOf } from './top-k.js'
import { lengthOf, weightedSum } from './vectors.js'

/** A catalog as ranking sees it. Tools are numbered from 0. */
export interface RankingIndex {
  toolCount: number
  scan: Scanner
  keywords: Postings
  names: Postings
}

/** A step with its unit vector. Without one, keywords alone score it. */
export type EmbeddedStep = Step & { vector?: Float32Array }

/** By tool number. Only the listed tools' entries mean anything. */
export interface Scores {
  total: Float32Array
  /** The part of the total that keywords gave; the rest is meaning. */
  keywords: Float32Array
}

/** Scores the listed tools for a query, so that a tool for any one of its steps ranks high. */
export function scoreSteps(
  index: RankingIndex,
  steps: readonly EmbeddedStep[],
  list: Uint32Array,
): Scores {
  const cosines = steps.map(({ vector }) =>
    vector ? index.scan(vector, list).slice() : new Float32Array(index.toolCount),
  )
  if (steps.length === 1) return fuse(index, cosines[0]!, steps[0]!.text, list)

  const wholeText = steps.map(({ text }) => text).join(' ')
  const whole = fuse(index, wholeCosines(steps, cosines, list), wholeText, list)
  const byStep = steps.map(({ text }, i) => fuse(index, cosines[i]!, text, list))
  return blend(whole, bestStep(byStep, list), RANKING.stepShare, list)
}

/** `base` moved toward `other` by `share`, in place. */
export function blend(base: Scores, other: Scores, share: number, list: Uint32Array): Scores {
  const { total, keywords } = base
  for (let i = 0; i < list.length; i++) {
    const tool = list[i]!
    total[tool]! += share * (other.total[tool]! - total[tool]!)
    keywords[tool]! += share * (other.keywords[tool]! - keywords[tool]!)
  }
  return base
}

/** Adds keyword scores to `cosines`, in place. */
function fuse(index: RankingIndex, cosines: Float32Array, text: string, list: Uint32Array): Scores {
  const keywords = scoreKeywords(index.keywords, text, index.toolCount)
  const weight = RANKING.keywordWeight / (bestOf(keywords, list) + RANKING.keywordDamping)
  for (let i = 0; i < list.length; i++) {
    const tool = list[i]!
    keywords[tool]! *= weight
    cosines[tool]! += keywords[tool]!
  }
  return { total: cosines, keywords }
}

/** The whole query's vector is a sum of the steps', so its cosines follow from theirs with no scan. */
function wholeCosines(
  steps: readonly EmbeddedStep[],
  cosines: readonly Float32Array[],
  list: Uint32Array,
): Float32Array {
  const parts = steps.flatMap(({ vector, tokens }) => (vector ? [{ vector, weight: tokens }] : []))
  const length = lengthOf(weightedSum(parts)) || 1
  const whole = new Float32Array(cosines[0]!.length)
  cosines.forEach((own, step) => {
    const weight = steps[step]!.tokens / length
    for (let i = 0; i < list.length; i++) whole[list[i]!]! += weight * own[list[i]!]!
  })
  return whole
}

/** Each tool's score on the step that suits it most, with weakly matched steps lifted. */
function bestStep(byStep: readonly Scores[], list: Uint32Array): Scores {
  const bests = byStep.map(({ total }) => bestOf(total, list))
  const overall = Math.max(...bests)
  const total = new Float32Array(byStep[0]!.total.length).fill(Number.NEGATIVE_INFINITY)
  const keywords = new Float32Array(total.length)
  byStep.forEach((step, position) => {
    const lift = bests[position]! > 0 ? RANKING.stepLift * (overall - bests[position]!) : 0
    for (let i = 0; i < list.length; i++) {
      const tool = list[i]!
      const score = step.total[tool]! + lift
      if (score <= total[tool]!) continue
      total[tool] = score
      keywords[tool] = step.keywords[tool]!
    }
  })
  return { total, keywords }
}
