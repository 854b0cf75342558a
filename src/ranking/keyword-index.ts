import { packStrings, type StringTable } from '../common/string-table.js'
import { type Postings, packPostings, post } from './postings.js'
import { RANKING } from './settings.js'
import { packSpellings } from './spelling.js'
import { type Field, keywordFields, type ToolText } from './tool-text.js'
import { joinedTermOf, runsOf, termsOfRun, wordsOfRun } from './words.js'

/** BM25F, worked out ahead: a tool's score is the sum of its weights under the query's terms. */
export interface KeywordIndex {
  /** Sorted. A term's position is its number. */
  terms: StringTable
  byTerm: Postings
  /** One for each entry of `byTerm.tools`. */
  weights: Float32Array
  /** Sorted; see `pairOf`. */
  pairs: Float64Array
  byPair: Postings
  spellings: StringTable
}

/** Two terms that stand side by side, as one number. */
export const pairOf = (first: number, second: number, termCount: number) =>
  first * termCount + second

/** Where word order and spelling are the author's own, and not boilerplate. */
const PROSE_FIELDS: readonly Field[] = ['name', 'aliases', 'description']

/** A distinct run of letters. A catalog repeats a few thousand, so each is stemmed once. */
interface Run {
  text: string
  terms: number[]
  /** -1 if it has none. */
  joined: number
  proseUses: number
}

export function indexKeywords(tools: readonly ToolText[]): KeywordIndex {
  const runs = new Map<string, Run>()
  const fields = tools.map(keywordFields)
  const columns = (Object.keys(RANKING.fields) as Field[]).map((field) => ({
    field,
    byTool: fields.map((texts) => texts[field].map((text) => readRuns(text, runs))),
  }))
  const terms = numberTerms([...runs.values()])

  const byTerm = terms.map(() => ({ tools: [] as number[], frequencies: [] as number[] }))
  const byPair = new Map<number, number[]>()
  const usualLengths = columns.map(({ byTool }) => meanLength(byTool.map(lengthOf)))
  const count = (term: number, tool: number, frequency: number) => {
    const { tools: listed, frequencies } = byTerm[term]!
    if (listed[listed.length - 1] === tool) frequencies[frequencies.length - 1]! += frequency
    else {
      listed.push(tool)
      frequencies.push(frequency)
    }
  }

  for (let tool = 0; tool < tools.length; tool++) {
    columns.forEach(({ field, byTool }, column) => {
      const { lengthDiscount } = RANKING
      const texts = byTool[tool]!
      const frequency =
        RANKING.fields[field] /
        (1 - lengthDiscount + (lengthDiscount * lengthOf(texts)) / usualLengths[column]!)
      const isProse = PROSE_FIELDS.includes(field)
      for (const text of texts) {
        let previous = -1
        for (const run of text) {
          if (isProse) run.proseUses++
          if (run.joined >= 0) count(run.joined, tool, frequency)
          for (const term of run.terms) {
            count(term, tool, frequency)
            if (isProse && previous >= 0) post(byPair, pairOf(previous, term, terms.length), tool)
            previous = term
          }
        }
      }
    })
  }

  const pairs = Float64Array.from(byPair.keys()).sort()
  return {
    terms: packStrings(terms),
    byTerm: packPostings(byTerm.map((list) => list.tools)),
    weights: weigh(
      byTerm.map((list) => list.frequencies),
      tools.length,
    ),
    pairs,
    byPair: packPostings(Array.from(pairs, (pair) => byPair.get(pair)!)),
    spellings: packSpellings(wordCounts(runs.values())),
  }
}

function readRuns(text: string, known: Map<string, Run>): Run[] {
  return runsOf(text).map((letters) => {
    let run = known.get(letters)
    if (!run) {
      run = { text: letters, terms: [], joined: -1, proseUses: 0 }
      known.set(letters, run)
    }
    return run
  })
}

/** Gives each run the numbers of its terms, and returns the terms in that order. */
function numberTerms(runs: readonly Run[]): string[] {
  const own = runs.map(({ text }) => termsOfRun(text))
  const joined = runs.map(({ text }) => joinedTermOf(text))
  const terms = [...new Set([...own.flat(), ...joined.filter((term) => term !== undefined)])].sort()
  const numbers = new Map<string | undefined, number>(terms.map((term, number) => [term, number]))
  runs.forEach((run, i) => {
    run.terms = own[i]!.map((term) => numbers.get(term)!)
    run.joined = numbers.get(joined[i]) ?? -1
  })
  return terms
}

function lengthOf(texts: readonly (readonly Run[])[]): number {
  let length = 0
  for (const text of texts) for (const run of text) length += run.terms.length
  return length
}

/** Among the tools that have the field, so that a rare field such as aliases is not discounted. */
function meanLength(lengths: readonly number[]): number {
  const filled = lengths.filter((length) => length > 0)
  return filled.reduce((sum, length) => sum + length, 0) / filled.length || 1
}

function weigh(byTerm: readonly (readonly number[])[], toolCount: number): Float32Array {
  const weights = new Float32Array(byTerm.reduce((sum, list) => sum + list.length, 0))
  let at = 0
  for (const frequencies of byTerm) {
    const rarity = rarityOf(frequencies.length, toolCount)
    for (const frequency of frequencies)
      weights[at++] = (rarity * frequency) / (frequency + RANKING.saturation)
  }
  return weights
}

/** BM25's inverse document frequency. */
export function rarityOf(toolsWithTerm: number, toolCount: number): number {
  return Math.log(1 + (toolCount - toolsWithTerm + 0.5) / (toolsWithTerm + 0.5))
}

function wordCounts(runs: Iterable<Run>): Map<string, number> {
  const counts = new Map<string, number>()
  for (const { text, proseUses } of runs) {
    if (proseUses > 0)
      for (const word of wordsOfRun(text)) counts.set(word, (counts.get(word) ?? 0) + proseUses)
  }
  return counts
}
