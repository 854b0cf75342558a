import { findPostings, type Postings, packPostings } from './postings.js'
import { RANKING } from './settings.js'
import { type Field, keywordFields, type ToolText } from './tool-text.js'
import { runsOf, termsOf, termsOfRun } from './words.js'

/** BM25F, worked out ahead: a tool's score is the sum of its weights under the query's terms. */
export function indexKeywords(tools: readonly ToolText[]): Postings {
  const { fields, lengthDiscount, saturation } = RANKING
  const termsIn = rememberingTerms()
  const texts = tools.map(keywordFields)
  const columns = (Object.keys(fields) as Field[]).map((field) => {
    const terms = texts.map((text) => termsIn(text[field]))
    return { weight: fields[field], terms, usualLength: meanLength(terms) }
  })

  const lists = new Map<string, { tools: number[]; weights: number[] }>()
  for (let tool = 0; tool < tools.length; tool++) {
    for (const { weight, terms, usualLength } of columns) {
      const own = terms[tool]!
      const frequency = weight / (1 - lengthDiscount + (lengthDiscount * own.length) / usualLength)
      for (const term of own) {
        const list = lists.get(term)
        if (!list) lists.set(term, { tools: [tool], weights: [frequency] })
        else if (list.tools.at(-1) === tool) list.weights[list.weights.length - 1]! += frequency
        else {
          list.tools.push(tool)
          list.weights.push(frequency)
        }
      }
    }
  }
  for (const list of lists.values()) {
    const rarity = Math.log(
      1 + (tools.length - list.tools.length + 0.5) / (list.tools.length + 0.5),
    )
    list.weights = list.weights.map((frequency) => (rarity * frequency) / (frequency + saturation))
  }
  return packPostings(lists)
}

/** Each tool's BM25 score for a text. */
export function scoreKeywords(keywords: Postings, text: string, toolCount: number): Float32Array {
  const scores = new Float32Array(toolCount)
  for (const term of new Set(termsOf(text))) {
    const { tools, weights } = findPostings(keywords, term)
    for (let i = 0; i < tools.length; i++) scores[tools[i]!]! += weights[i]!
  }
  return scores
}

/** A catalog repeats a few thousand words, so each is stemmed once. */
function rememberingTerms(): (texts: readonly string[]) => string[] {
  const known = new Map<string, string[]>()
  return (texts) => {
    const terms: string[] = []
    for (const run of runsOf(texts.join(' '))) {
      let found = known.get(run)
      if (!found) {
        found = termsOfRun(run)
        known.set(run, found)
      }
      for (const term of found) terms.push(term)
    }
    return terms
  }
}

/** Among the tools that have the field, so that a rare field such as aliases is not discounted. */
function meanLength(column: readonly string[][]): number {
  const filled = column.filter((terms) => terms.length > 0)
  return filled.reduce((sum, terms) => sum + terms.length, 0) / filled.length || 1
}
