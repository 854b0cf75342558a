import { RANKING, TUNED } from './settings.js'
import type { ToolText } from './tool-text.js'
import { dot, type Quantized, unit } from './vectors.js'
import { termsOf } from './words.js'

/** Words in a name past this many cost no more. */
const LONG_NAME = 6

/** A small head start or handicap for each tool, whatever the query. */
export function priorsOf(
  tools: readonly ToolText[],
  vectors: readonly Quantized[],
  isTuned: boolean,
  audiences: readonly string[],
): Float32Array {
  const priors = Float32Array.from(
    tools,
    ({ name, requiredCount, isDeprecated }) =>
      -RANKING.requiredPenalty * Math.log1p(requiredCount) -
      (isDeprecated ? RANKING.deprecatedPenalty : 0) -
      (isTuned ? TUNED.longNamePenalty * Math.min(LONG_NAME, termsOf(name).length) : 0),
  )
  if (isTuned) return priors
  // Within each source: across the whole catalog, a large source would bury a small one. And
  // within each audience, so that scoped tools do not move the others.
  const bySource = new Map<string, number[]>()
  for (const [tool, { source }] of tools.entries()) {
    const key = `${source} ${audiences[tool]}`
    if (!bySource.get(key)?.push(tool)) bySource.set(key, [tool])
  }
  for (const group of bySource.values()) {
    const closeness = closenessToCentre(group.map((tool) => vectors[tool]!))
    const usual = closeness.reduce((sum, value) => sum + value, 0) / group.length
    for (const [i, tool] of group.entries())
      priors[tool]! += RANKING.centralityWeight * (closeness[i]! - usual)
  }
  return priors
}

function closenessToCentre(vectors: readonly Quantized[]): number[] {
  const sum = new Float32Array(vectors[0]!.values.length)
  for (const { values, scale } of vectors)
    for (let i = 0; i < sum.length; i++) sum[i]! += scale * values[i]!
  const centre = unit(sum)
  return vectors.map(({ values, scale }) => scale * dot(centre, values))
}
