import { coverage } from './keywords.js'
import type { RankingIndex, ScoredText } from './score.js'
import { type Calibration, RANKING } from './settings.js'

export type Match = 'strong' | 'weak' | 'none'

const SMALL_CATALOG = 100
/** The average counts this many unrelated tools too, or a few good tools would raise it too far. */
const IMAGINED_TOOLS = 20

/** Says whether any listed tool fits. `texts` holds the whole query first, and then its steps. */
export function matchOf(
  index: RankingIndex,
  texts: readonly ScoredText[],
  listed: number,
  { noneBelow, weakBelow }: Calibration,
): Match {
  const { words, bestTool, cosineSum } = texts[0]!
  const covered = coverage(index.keywords, words, bestTool, index.toolCount)
  if (covered === 1) return 'strong'

  const credit = RANKING.smallCatalogCredit * Math.log(Math.max(1, SMALL_CATALOG / listed))
  const closeness = credit + Math.max(...texts.map(({ bestCosine }) => bestCosine))
  if (closeness < noneBelow) return covered < 0.5 ? 'none' : 'weak'

  // In a catalog on one subject, any query on that subject is close to every tool.
  const lead = closeness - cosineSum / (listed + IMAGINED_TOOLS)
  const allowance = RANKING.lengthCredit * Math.log(Math.max(1, words.terms.length))
  return lead + allowance < weakBelow ? 'weak' : 'strong'
}
