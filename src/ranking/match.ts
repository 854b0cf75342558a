import { coverage } from './keywords.js'
import type { RankingIndex, Trial } from './score.js'
import { type Calibration, RANKING } from './settings.js'

export type Match = 'strong' | 'weak' | 'none'

const SMALL_CATALOG = 100
/** Unrelated tools imagined beside the real ones, so that a handful of good ones set no high bar. */
const BYSTANDERS = 20

/** Says whether any listed tool fits. The first trial is the whole query's; the rest are its steps'. */
export function matchOf(
  index: RankingIndex,
  trials: readonly Trial[],
  listed: number,
  { noneBelow, weakBelow }: Calibration,
): Match {
  const { words, bestTool, cosineSum } = trials[0]!
  const covered = coverage(index.keywords, words, bestTool, index.toolCount)
  if (covered === 1) return 'strong'

  const credit = RANKING.smallCatalogCredit * Math.log(Math.max(1, SMALL_CATALOG / listed))
  const closeness = credit + Math.max(...trials.map(({ bestCosine }) => bestCosine))
  if (closeness < noneBelow) return covered < 0.5 ? 'none' : 'weak'

  // In a catalog on one subject, any query on that subject is close to every tool.
  const lead = closeness - cosineSum / (listed + BYSTANDERS)
  const allowance = RANKING.lengthCredit * Math.log(Math.max(1, words.terms.length))
  return lead + allowance < weakBelow ? 'weak' : 'strong'
}
