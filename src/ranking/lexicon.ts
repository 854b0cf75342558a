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

  function numberOf(term: string): number {
    if (!numbers.has(term)) numbers.set(term, numbers.size)
    return numbers.get(term)!
  }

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

    /** The terms in `sort()` order, and for each number, its term's place among them. */
    sorted(): { terms: string[]; placeOf: Uint32Array } {
      const terms = [...numbers.keys()].sort()
      const placeOf = new Uint32Array(terms.length)
      for (const [place, term] of terms.entries()) placeOf[numbers.get(term)!] = place
      return { terms, placeOf }
    },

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
