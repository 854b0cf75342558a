import type { Borrowed } from './borrowing.js'
import type { KeywordIndex } from './keyword-index.js'
import { joinKeywords, type Keywords, readKeywords, scoreKeywords } from './keywords.js'
import type { NameIndex } from './names.js'
import { type Calibration, RANKING } from './settings.js'
import type { Step } from './steps.js'
import type { Scanner } from './vectors.js'
import { lengthOf, weightedSum } from './vectors.js'
import { countTokens } from './words.js'

/** A catalog as ranking sees it. Tools are numbered from 0. */
export interface RankingIndex {
  toolCount: number
  scan: Scanner
  keywords: KeywordIndex
  /** Only in a snapshot that toolsift's own model built. */
  tuned?: Borrowed & { harm: Uint8Array }
  names: NameIndex
  priors: Float32Array
  tool(number: number): { aliases?: readonly string[] }
}

/** A step with its unit vector. Without one, keywords alone score it. */
export type EmbeddedStep = Step & { vector?: Float32Array }

export interface Embedded {
  steps: EmbeddedStep[]
  calibration: Calibration
}

export interface Score {
  total: number
  /** The part of the total that keywords gave; the rest is meaning. */
  keywords: number
}

/** The listed tools' scores. The exact ones cost more, and are worked out only near the top. */
export interface Scores {
  /** By tool number: at most `slack` below the exact total, and never above it. */
  rough: Float32Array
  slack: number
  exact(tool: number): Score
}

/** How one text, a step or the whole query, fared. */
export interface ScoredText {
  text: string
  words: Keywords
  keywords: Float32Array
  total: Float32Array
  best: number
  bestTool: number
  bestCosine: number
  cosineSum: number
}

/** Scores the listed tools for a query, so that a tool for any one of its steps ranks high. */
export function scoreSteps(
  index: RankingIndex,
  { steps, calibration }: Embedded,
  list: Uint32Array,
): Scores & { texts: ScoredText[] } {
  const zeros = () => new Float32Array(index.toolCount)
  const cosines = steps.map(({ vector }) => (vector ? index.scan(vector, list).slice() : zeros()))
  const words = steps.map(({ text }) => readKeywords(index.keywords, text, list))
  const hasMeaning = steps.every(({ vector }) => vector)
  const priors = hasMeaning ? index.priors : zeros()
  const borrowedWords = index.tuned?.words
  const { borrowedWeight } = calibration
  const borrowed =
    borrowedWords && borrowedWeight
      ? steps.map(({ text }) => readKeywords(borrowedWords, text, list))
      : undefined
  const scoreText = (
    text: string,
    own: Float32Array,
    ownWords: Keywords,
    lent: Keywords | undefined,
  ): ScoredText => {
    const keywords = scoreKeywords(
      index.keywords,
      ownWords,
      list,
      index.toolCount,
      calibration.keywordWeight,
    )
    if (lent) {
      const more = scoreKeywords(borrowedWords!, lent, list, index.toolCount, borrowedWeight!)
      for (let i = 0; i < list.length; i++) keywords[list[i]!]! += more[list[i]!]!
    }
    return { text, words: ownWords, keywords, ...fuse(own, keywords, priors, list) }
  }
  if (steps.length === 1) {
    const scored = scoreText(steps[0]!.text, cosines[0]!, words[0]!, borrowed?.[0])
    const exact = (tool: number) => ({
      total: scored.total[tool]!,
      keywords: scored.keywords[tool]!,
    })
    return { rough: scored.total, slack: 0, exact, texts: [scored] }
  }

  const whole = scoreText(
    steps.map(({ text }) => text).join(' '),
    wholeCosines(steps, cosines, list),
    joinKeywords(words),
    borrowed && joinKeywords(borrowed),
  )
  const byStep = cosines.map((own, i) => scoreText(steps[i]!.text, own, words[i]!, borrowed?.[i]))
  return { ...combineSteps(whole, byStep, list), texts: [whole, ...byStep] }
}

/** `base` moved toward `other` by `share`. */
export function blend(base: Scores, other: Scores, share: number, list: Uint32Array): Scores {
  const mix = (a: number, b: number) => a + share * (b - a)
  const rough = new Float32Array(base.rough.length)
  for (let i = 0; i < list.length; i++)
    rough[list[i]!] = mix(base.rough[list[i]!]!, other.rough[list[i]!]!)
  return {
    rough,
    slack: mix(base.slack, other.slack),
    exact(tool) {
      const [a, b] = [base.exact(tool), other.exact(tool)]
      return { total: mix(a.total, b.total), keywords: mix(a.keywords, b.keywords) }
    },
  }
}

/** Turns `cosines` into totals, in place. */
function fuse(
  cosines: Float32Array,
  keywords: Float32Array,
  priors: Float32Array,
  list: Uint32Array,
) {
  let best = Number.NEGATIVE_INFINITY
  let bestTool = -1
  let bestCosine = 0
  let cosineSum = 0
  for (let i = 0; i < list.length; i++) {
    const tool = list[i]!
    const cosine = cosines[tool]!
    const total = cosine + keywords[tool]! + priors[tool]!
    cosines[tool] = total
    cosineSum += cosine
    if (cosine > bestCosine) bestCosine = cosine
    if (total > best) {
      best = total
      bestTool = tool
    }
  }
  return { total: cosines, best, bestTool, bestCosine, cosineSum }
}

/** The whole query's vector is a sum of the steps', so its cosines follow from theirs with no scan. */
function wholeCosines(
  steps: readonly EmbeddedStep[],
  cosines: readonly Float32Array[],
  list: Uint32Array,
): Float32Array {
  const parts = steps.map(({ vector = new Float32Array(), gist }) => ({
    vector,
    weight: countTokens(gist),
  }))
  const length = lengthOf(weightedSum(parts)) || 1
  const whole = new Float32Array(cosines[0]!.length)
  cosines.forEach((own, step) => {
    const weight = parts[step]!.weight / length
    for (let i = 0; i < list.length; i++) whole[list[i]!]! += weight * own[list[i]!]!
  })
  return whole
}

/** A soft maximum over the steps, with weakly matched steps lifted, blended with the whole query. */
function combineSteps(whole: ScoredText, byStep: readonly ScoredText[], list: Uint32Array): Scores {
  const { stepLift, stepSoftness, stepShare } = RANKING
  const overall = Math.max(...byStep.map(({ best }) => best))
  const lifts = byStep.map(({ best }) => (best > 0 ? stepLift * (overall - best) : 0))
  const withWhole = (ofSteps: number, ofWhole: number) =>
    stepShare * ofSteps + (1 - stepShare) * ofWhole

  const rough = new Float32Array(whole.total.length).fill(Number.NEGATIVE_INFINITY)
  byStep.forEach(({ total }, step) => {
    const lift = lifts[step]!
    for (let i = 0; i < list.length; i++) {
      const tool = list[i]!
      rough[tool] = Math.max(rough[tool]!, total[tool]! + lift)
    }
  })
  for (let i = 0; i < list.length; i++)
    rough[list[i]!] = withWhole(rough[list[i]!]!, whole.total[list[i]!]!)

  return {
    rough,
    slack: stepShare * stepSoftness * Math.log(byStep.length),
    exact(tool) {
      let sum = 0
      let keywords = 0
      byStep.forEach((scored, step) => {
        const weight = Math.exp((scored.total[tool]! + lifts[step]!) / stepSoftness)
        sum += weight
        keywords += weight * scored.keywords[tool]!
      })
      return {
        total: withWhole(stepSoftness * Math.log(sum), whole.total[tool]!),
        keywords: withWhole(keywords / sum, whole.keywords[tool]!),
      }
    },
  }
}
