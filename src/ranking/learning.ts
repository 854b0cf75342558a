import { RANKING } from './settings.js'
import { dequantize, lengthOf, type Quantized, quantize, unit, weightedSum } from './vectors.js'

/** The queries that led to a tool: the sum of their unit vectors, and how many there were. */
export interface Queries {
  sum: Float32Array
  count: number
}

export interface Learnt {
  vectors: Quantized[]
  priors: Float32Array
}

/** Moves each tool that has been used toward the queries that led to it. */
export function learn(unlearnt: Readonly<Learnt>, usage: ReadonlyMap<number, Queries>): Learnt {
  const { weight, doubt, furthest, handicap, typicalDoubt } = RANKING.learning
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
    const distance = Math.min(furthest, lengthOf(pull))
    const own = { vector: dequantize(vectors[tool]!), weight: 1 }
    vectors[tool] = quantize(unit(weightedSum([own, { vector: unit(pull), weight: distance }])))
    priors[tool]! -= handicap * distance
  }
  return { vectors, priors }
}
