import { joinedTermOf, termsOfRun, wordsOfRun } from './words.js'

/** A distinct run of letters, with its terms by number. */
export interface Run {
  terms: number[]
  /** -1 if it has none. */
  joined: number
  proseUses: number
}

/** Numbers terms as they are met. A catalog repeats a few thousand runs, so each is stemmed once. */
export function createLexicon() {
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
