import { coverage } from './keywords.js'
import type { RankingIndex, Trial } from './score.js'
import { type Calibration, RANKING } from './settings.js'

export type Match = 'strong' | 'weak' | 'none'

const SMALL_CATALOG = 100

/** Says whether any listed tool fits, from how the query and each of its steps fared. */
export function matchOf(
  index: RankingIndex,
  trials: readonly Trial[],
  listed: number,
  { noneBelow, weakBelow }: Calibration,
): Match {
  const credit = RANKING.smallCatalogCredit * Math.log(Math.max(1, SMALL_CATALOG / listed))
  const closeness = credit + Math.max(...trials.map(({ bestCosine }) => bestCosine))
  const { words, bestTool } = trials[0]!
  const covered = coverage(index.keywords, words, bestTool, index.toolCount)
  if (closeness >= weakBelow || covered > 0.999) return 'strong'
  return closeness < noneBelow && covered < 0.5 ? 'none' : 'weak'
}
