import { RANKING } from './settings.js'
import { dequantize, lengthOf, type Quantized, quantize, unit, weightedSum } from './vectors.js'

/** The queries that led to a tool: the sum of their unit vectors, and how many there were. */
export interface Queries {
  sum: Float32Array
  count: number
}

/** Moves each tool that has been used toward the queries that led to it. */
export function learn(
  vectors: readonly Quantized[],
  usage: ReadonlyMap<number, Queries>,
): Quantized[] {
  const { weight, doubt, furthest, typicalDoubt } = RANKING.learning
  // What all queries share says nothing of one tool, and would lift used tools over unused ones.
  const typical = weightedSum(
    [...usage.values()].map(({ sum, count }) => ({
      vector: sum,
      weight: 1 / count / (usage.size + typicalDoubt),
    })),
  )
  return vectors.map((quantized, tool) => {
    const queries = usage.get(tool)
    if (!queries) return quantized
    const { sum, count } = queries
    const pull = weightedSum([
      { vector: sum, weight: weight / (count + doubt) },
      { vector: typical, weight: (-weight * count) / (count + doubt) },
    ])
    const allowed = Math.min(1, furthest / (lengthOf(pull) || 1))
    return quantize(
      unit(
        weightedSum([
          { vector: dequantize(quantized), weight: 1 },
          { vector: pull, weight: allowed },
        ]),
      ),
    )
  })
}
