import { packStrings, type StringTable } from '../common/string-table.js'
import { binarySearch, groupPostings, type Postings } from './postings.js'
import { RANKING } from './settings.js'
import { packSpellings } from './spelling.js'
import type { Field, KeywordFields } from './tool-text.js'
import { joinedTermOf, runsOf, termsOfRun, wordsOfRun } from './words.js'

/** BM25F, worked out ahead: a tool's score is the sum of its weights under the query's terms. */
export interface KeywordIndex {
  /** Sorted. A term's position is its number. */
  terms: StringTable
  byTerm: Postings
  /** One for each entry of `byTerm.tools`. */
  weights: Float32Array
  /** Each pair of terms as one number (see `pairOf`), sorted. */
  pairs: Float64Array
  byPair: Postings
  spellings: StringTable
}

/** Two terms that stand side by side, as one number. */
export const pairOf = (first: number, second: number, termCount: number) =>
  first * termCount + second

/** The fields that give word pairs and spellings. The others are mostly boilerplate. */
const PROSE_FIELDS: readonly Field[] = ['name', 'aliases', 'description']

const FIELDS = Object.keys(RANKING.fields) as Field[]

/** Every term of a catalog in the order of its text, as flat lists, which spare the garbage collector. */
interface CatalogTerms {
  /** The lexicon's numbers. */
  terms: number[]
  /** For each tool and field in turn: where its terms end, and how many count toward its length. */
  ends: Uint32Array
  lengths: Uint32Array
  /** Triples of first term, second term and tool. */
  pairs: number[]
}

export function indexKeywords(
  tools: readonly KeywordFields[],
  usualLengths = RANKING.usualLengths,
): KeywordIndex {
  const lexicon = createLexicon()
  const catalogTerms = readTools(tools, lexicon)
  const { sorted: terms, placeOf } = lexicon.sorted()
  return {
    terms: packStrings(terms),
    ...weighTerms(catalogTerms, placeOf, tools.length, usualLengths),
    ...indexPairs(catalogTerms, placeOf),
    spellings: packSpellings(lexicon.proseWords()),
  }
}

function readTools(tools: readonly KeywordFields[], lexicon: Lexicon): CatalogTerms {
  const terms: number[] = []
  const pairs: number[] = []
  const ends = new Uint32Array(tools.length * FIELDS.length)
  const lengths = new Uint32Array(ends.length)
  let cell = 0
  for (const [tool, fields] of tools.entries()) {
    for (const field of FIELDS) {
      const isProse = PROSE_FIELDS.includes(field)
      for (const passage of fields[field] ?? []) {
        let previous = -1
        for (const letters of runsOf(passage)) {
          const run = lexicon.read(letters)
          if (isProse) run.proseUses++
          if (run.joined >= 0) terms.push(run.joined)
          lengths[cell]! += run.terms.length
          for (const term of run.terms) {
            terms.push(term)
            if (isProse && previous >= 0) pairs.push(previous, term, tool)
            previous = term
          }
        }
      }
      ends[cell++] = terms.length
    }
  }
  return { terms, ends, lengths, pairs }
}

function weighTerms(
  { terms, ends, lengths }: CatalogTerms,
  placeOf: Uint32Array,
  toolCount: number,
  usualLengths: Record<Field, number>,
) {
  const { lengthDiscount, saturation } = RANKING
  const lists = new Uint32Array(terms.length)
  const tools = new Uint32Array(terms.length)
  const frequencies = new Float32Array(terms.length)
  for (let cell = 0, at = 0; cell < ends.length; cell++) {
    const field = FIELDS[cell % FIELDS.length]!
    const relativeLength = lengths[cell]! / usualLengths[field]
    const frequency = RANKING.fields[field] / (1 - lengthDiscount + lengthDiscount * relativeLength)
    for (; at < ends[cell]!; at++) {
      lists[at] = placeOf[terms[at]!]!
      tools[at] = Math.floor(cell / FIELDS.length)
      frequencies[at] = frequency
    }
  }

  const { postings: byTerm, positions } = groupPostings(lists, tools, placeOf.length)
  const weights = new Float32Array(byTerm.tools.length)
  for (let at = 0; at < positions.length; at++) weights[positions[at]!]! += frequencies[at]!
  for (let term = 0; term < placeOf.length; term++) {
    const [start, end] = [byTerm.starts[term]!, byTerm.starts[term + 1]!]
    const rarity = rarityOf(end - start, toolCount)
    for (let at = start; at < end; at++)
      weights[at] = (rarity * weights[at]!) / (weights[at]! + saturation)
  }
  return { byTerm, weights }
}

function indexPairs({ pairs: triples }: CatalogTerms, placeOf: Uint32Array) {
  const met = new Float64Array(triples.length / 3)
  const tools = new Uint32Array(met.length)
  for (let i = 0; i < met.length; i++) {
    met[i] = pairOf(placeOf[triples[3 * i]!]!, placeOf[triples[3 * i + 1]!]!, placeOf.length)
    tools[i] = triples[3 * i + 2]!
  }
  const pairs = met.toSorted().filter((pair, i, sorted) => i === 0 || pair !== sorted[i - 1])
  const lists = tools.map((_, i) => binarySearch(pairs, met[i]!))
  return { pairs, byPair: groupPostings(lists, tools, pairs.length).postings }
}

/** BM25's inverse document frequency. */
export function rarityOf(toolsWithTerm: number, toolCount: number): number {
  return Math.log(1 + (toolCount - toolsWithTerm + 0.5) / (toolsWithTerm + 0.5))
}

/** A distinct run of letters, with its terms by number. */
export interface Run {
  terms: number[]
  /** -1 if it has none. */
  joined: number
  proseUses: number
}

/** Numbers terms as they are met. A catalog repeats a few thousand runs, so each is stemmed once. */
function createLexicon() {
  const runs = new Map<string, Run>()
  const numbers = new Map<string, number>()

  const numberOf = (term: string) => numberIn(numbers, term)

  return {
    read(letters: string): Run {
      let run = runs.get(letters)
      if (!run) {
        const joined = joinedTermOf(letters)
        run = {
          terms: termsOfRun(letters).map(numberOf),
          joined: joined ? numberOf(joined) : -1,
          proseUses: 0,
        }
        runs.set(letters, run)
      }
      return run
    },

    sorted: () => sortNumbered(numbers),

    proseWords(): Map<string, number> {
      const counts = new Map<string, number>()
      for (const [letters, { proseUses }] of runs) {
        if (proseUses === 0) continue
        for (const word of wordsOfRun(letters))
          counts.set(word, (counts.get(word) ?? 0) + proseUses)
      }
      return counts
    },
  }
}

export type Lexicon = ReturnType<typeof createLexicon>

/** A string's number, in the order that strings were first met. */
export function numberIn(numbers: Map<string, number>, text: string): number {
  const number = numbers.get(text)
  if (number === undefined) numbers.set(text, numbers.size)
  return number ?? numbers.size - 1
}

/** The strings in `sort()` order, and for each number, its string's place among them. */
export function sortNumbered(numbers: ReadonlyMap<string, number>): {
  sorted: string[]
  placeOf: Uint32Array
} {
  const sorted = [...numbers.keys()].sort()
  const placeOf = new Uint32Array(sorted.length)
  for (let place = 0; place < sorted.length; place++) placeOf[numbers.get(sorted[place]!)!] = place
  return { sorted, placeOf }
}
