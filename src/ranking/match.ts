import { coverage } from './keywords.js'
import type { RankingIndex, ScoredText } from './score.js'
import { type Calibration, type Evidence, RANKING, TUNED } from './settings.js'
import { asksToDelete, HARM } from './tool-text.js'
import { topK } from './top-k.js'
import { termsOf } from './words.js'

export type Match = 'strong' | 'weak' | 'none'

const SMALL_CATALOG = 100
/** The average counts this many unrelated tools too, or a few good tools would raise it too far. */
const IMAGINED_TOOLS = 20
/** The best tool's lead is measured over this many runners-up. */
const RUNNERS_UP = 4
const OTHER_SCRIPT = /(?!\p{Script=Latin})\p{L}/gu

/** Says whether any listed tool fits. `texts` holds the whole query first, and then its steps. */
export function matchOf(
  index: RankingIndex,
  texts: readonly ScoredText[],
  list: Uint32Array,
  { noneBelow, strong }: Calibration,
): Match {
  const { text, words, keywords, bestTool, cosineSum } = texts[0]!
  const covered = coverage(index.keywords, words, bestTool, list, index.toolCount)
  const closeness = closenessOf(texts, list)

  function passesBar(): boolean {
    if (typeof strong !== 'number')
      return texts.some(
        (it) =>
          mayBeStrong(index, it, list) && weigh(evidenceOf(index, it, list), strong) > strong.above,
      )
    // In a catalog on one subject, any query on that subject is close to every tool.
    const lead = closeness - cosineSum / (list.length + IMAGINED_TOOLS)
    return lead + RANKING.lengthCredit * Math.log(Math.max(1, words.terms.length)) >= strong
  }

  if (typeof strong === 'number' && covered === 1) return 'strong'
  if (closeness >= noneBelow && passesBar()) return 'strong'
  // An alias is jargon that the model may never have met, so its cosine says little.
  const [worded = bestTool] = topK(keywords, list, 1)
  const asked = phraseOf(text)
  const used = (index.tool(worded).aliases ?? [])
    .map(phraseOf)
    .filter((alias) => alias.trim() && asked.includes(alias))
  if (worded === bestTool && used.includes(asked)) return 'strong'
  return closeness < noneBelow && covered < 0.5 && used.length === 0 ? 'none' : 'weak'
}

const phraseOf = (text: string) => ` ${termsOf(text).join(' ')} `

export function closenessOf(texts: readonly ScoredText[], list: Uint32Array): number {
  const credit = RANKING.smallCatalogCredit * Math.log(Math.max(1, SMALL_CATALOG / list.length))
  return credit + Math.max(...texts.map(({ bestCosine }) => bestCosine))
}

export function weigh(evidence: Evidence, weights: Evidence): number {
  return (Object.keys(evidence) as (keyof Evidence)[]).reduce(
    (sum, key) => sum + weights[key] * evidence[key],
    0,
  )
}

const cosineOf = ({ priors }: RankingIndex, { total, keywords }: ScoredText, tool: number) =>
  total[tool]! - keywords[tool]! - priors[tool]!

/** False where a high cosine misleads, however high it is. */
export function mayBeStrong(index: RankingIndex, scored: ScoredText, list: Uint32Array): boolean {
  const { text, words, bestTool } = scored
  const { familiarity, harm } = index.tuned!
  // Borrowed meaning could give this much by itself.
  if (cosineOf(index, scored, bestTool) < TUNED.borrowing.reach * familiarity[bestTool]!)
    return false
  if (coverage(index.keywords, words, bestTool, list, index.toolCount) === 1) return true
  // To an English model, any two texts in one other script look alike.
  if (2 * (text.match(OTHER_SCRIPT)?.length ?? 0) > text.length) return false
  return harm[bestTool] !== HARM.deletes || asksToDelete(text)
}

/** What speaks for the best tool of a query or a step. Borrowed words have no part in it. */
export function evidenceOf(index: RankingIndex, scored: ScoredText, list: Uint32Array): Evidence {
  const [cosine = 0, ...rivals] = topK(scored.total, list, RUNNERS_UP + 1).map((tool) =>
    cosineOf(index, scored, tool),
  )
  return {
    cosine,
    // When the right tool is missing, its twins score alike.
    lead: cosine - rivals.reduce((sum, rival) => sum + rival, 0) / RUNNERS_UP,
    // A tool that the phrasebook knows scores higher for any request on its subject.
    familiarity: index.tuned!.familiarity[scored.bestTool]!,
    destructive: Number(index.tuned!.harm[scored.bestTool] !== HARM.none),
  }
}
