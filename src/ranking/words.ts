import { stem } from 'porter2'

const STOP_WORDS = new Set(
  `a an the and or but if of to in on at by for with from as is are was were be been being am do does
  did have has had i me my we our us you your it its this that these those there can could would
  should will please what which who how s t m d ll ve re also some any so about into`.split(/\s+/),
)

/** Scripts that put no spaces between words, or join particles to them. */
const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\u30fc\\p{sc=Hangul}\\p{sc=Thai}'
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, 'u')
const RUN = new RegExp(`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, 'gu')
/** The same as `RUN` on ASCII text, and several times as fast. */
const ASCII_RUN = /[A-Za-z0-9]+/g
const NOT_ASCII = /[\u0080-\uffff]/
/** `appTable`, `s3Bucket` and `XMLParser` break; the plural in `listURLs` does not. */
const CAMEL_BREAK = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})(?!\p{Lu}s(?!\p{Ll}))/u

/** Inflected forms of a Cyrillic word mostly share this many first letters. */
const CYRILLIC_STEM = 5
/** Longer runs are hashes or blobs, which nobody searches for. */
const LONGEST_WORD = 64

/** Unbroken runs of letters and digits. */
export function runsOf(text: string): string[] {
  return (NOT_ASCII.test(text) ? text.normalize('NFKC').match(RUN) : text.match(ASCII_RUN)) ?? []
}

/** Lower-case words, with camelCase split: `XMLParser_v2` gives `xml`, `parser`, `v2`. */
export function wordsOf(text: string): string[] {
  return gather(runsOf(text), wordsOfRun)
}

export function wordsOfRun(run: string): string[] {
  const lower = run.toLowerCase()
  return run.endsWith(lower.slice(1))
    ? [lower]
    : run.split(CAMEL_BREAK).map((word) => word.toLowerCase())
}

/** What keyword search matches on, in order: stems without accents or stop words. */
export function termsOf(text: string): string[] {
  return gather(runsOf(text), termsOfRun)
}

export function termsOfRun(run: string): string[] {
  if (NOT_ASCII.test(run) && STARTS_UNSPACED.test(run)) return characterPairs(run)
  const terms: string[] = []
  for (const word of wordsOfRun(run)) {
    if (word.length <= LONGEST_WORD && !STOP_WORDS.has(word)) terms.push(termOf(word))
  }
  return terms
}

/** The one term for a run of two words, so that `GitHub` also meets `github`. */
export function joinedTermOf(run: string): string | undefined {
  return run.length <= LONGEST_WORD && wordsOfRun(run).length === 2
    ? termOf(run.toLowerCase())
    : undefined
}

function termOf(word: string): string {
  if (!NOT_ASCII.test(word)) return stem(word)
  const unaccented = word.normalize('NFD').replace(/[\u0300-\u036f]/g, '')
  return /^\p{sc=Cyrillic}/u.test(word) ? unaccented.slice(0, CYRILLIC_STEM) : stem(unaccented)
}

function characterPairs(run: string): string[] {
  const characters = [...run]
  return characters.length === 1
    ? characters
    : characters.slice(1).map((next, i) => characters[i] + next)
}

/** `flatMap`, which is several times as slow as this loop. */
function gather(runs: readonly string[], split: (run: string) => string[]): string[] {
  const all: string[] = []
  for (const run of runs) for (const piece of split(run)) all.push(piece)
  return all
}

/** A word piece of up to eight letters, a few digits, or any one other character. */
const TOKEN = /[A-Za-z]{1,8}|\d{1,3}|\S/gu
/** Text past this many characters for each token wanted need not be looked at. */
const CHARACTERS_PER_TOKEN = 16

// These guess at a model's tokens, so that ranking needs no tokenizer and works with any model.

export function tokenStarts(text: string): number[] {
  return Array.from(text.matchAll(TOKEN), (match) => match.index)
}

/** Counts no further than it takes to pass `most`. */
export function countTokens(text: string, most = Number.POSITIVE_INFINITY): number {
  return text.length > most * CHARACTERS_PER_TOKEN ? most + 1 : (text.match(TOKEN)?.length ?? 0)
}

export function firstTokens(text: string, count: number): string {
  const head = text.trimStart().slice(0, count * CHARACTERS_PER_TOKEN)
  let seen = 0
  for (const { index } of head.matchAll(TOKEN))
    if (seen++ === count) return head.slice(0, index).trimEnd()
  return head.trimEnd()
}

export function lastTokens(text: string, count: number): string {
  const tail = text.trimEnd().slice(-count * CHARACTERS_PER_TOKEN)
  return tail.slice(tokenStarts(tail).at(-count))
}
