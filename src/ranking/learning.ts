import { RANKING } from './settings.js'
import {
  dequantize,
  dot,
  lengthOf,
  type Quantized,
  quantize,
  unit,
  weightedSum,
} from './vectors.js'

/** The queries that led to a tool: the sum of their unit vectors, and how many there were. */
export interface Queries {
  sum: Float32Array
  count: number
}

export interface Learnt {
  vectors: Quantized[]
  priors: Float32Array
}

/** Turns each tool that has been used toward the queries that led to it. */
export function learn(unlearnt: Readonly<Learnt>, usage: ReadonlyMap<number, Queries>): Learnt {
  const { weight, doubt, widestTurn, handicap, typicalDoubt } = RANKING.learning
  // What all queries share says nothing of one tool, and would lift used tools over unused ones.
  const typical = weightedSum(
    [...usage.values()].map(({ sum, count }) => ({
      vector: sum,
      weight: 1 / count / (usage.size + typicalDoubt),
    })),
  )
  const vectors = [...unlearnt.vectors]
  const priors = unlearnt.priors.slice()
  for (const [tool, { sum, count }] of usage) {
    const pull = weightedSum([
      { vector: sum, weight: weight / (count + doubt) },
      { vector: typical, weight: (-weight * count) / (count + doubt) },
    ])
    const own = dequantize(vectors[tool]!)
    const along = dot(pull, own)
    const aside = weightedSum([
      { vector: pull, weight: 1 },
      { vector: own, weight: -along },
    ])
    const turn = Math.min(widestTurn, Math.atan2(lengthOf(aside), 1 + Math.max(0, along)))
    const turned = weightedSum([
      { vector: own, weight: Math.cos(turn) },
      { vector: unit(aside), weight: Math.sin(turn) },
    ])
    vectors[tool] = quantize(turned)
    priors[tool]! -= handicap * turn
  }
  return { vectors, priors }
}
