import { stem } from 'porter2'

const STOP_WORDS = new Set(
  `a about also am an and any are as at be been but by can could do does for from had has have how i
  if in into is it its me my of on or our please should so some than that the their them then there
  these they this those to us was we were what when where which who will with would you your`.split(
    /\s+/,
  ),
)

/** Scripts that put no spaces between words, or join particles to them. */
const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\u30fc\\p{sc=Hangul}\\p{sc=Thai}'
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, 'u')
const RUN = new RegExp(`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, 'gu')
/** `appTable`, `s3Bucket` and `XMLParser` break; the plural in `listURLs` does not. */
const CAMEL_BREAK = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})(?!\p{Lu}s(?!\p{Ll}))/u

/** Inflected forms of a Cyrillic word mostly share this many first letters. */
const CYRILLIC_STEM = 5
/** Longer runs are hashes or blobs, which nobody searches for. */
const LONGEST_WORD = 64

/** Unbroken runs of letters and digits. */
export function runsOf(text: string): string[] {
  return text.normalize('NFKC').match(RUN) ?? []
}

/** Lower-case words, with camelCase split: `XMLParser_v2` gives `xml`, `parser`, `v2`. */
export function wordsOf(text: string): string[] {
  return runsOf(text).flatMap((run) => run.split(CAMEL_BREAK).map((word) => word.toLowerCase()))
}

/** What keyword search matches on: stems without accents or stop words. */
export function termsOf(text: string): string[] {
  return runsOf(text).flatMap(termsOfRun)
}

export function termsOfRun(run: string): string[] {
  if (STARTS_UNSPACED.test(run)) return characterPairs(run)
  const words = run.split(CAMEL_BREAK)
  // `GitHub` must also meet `github`.
  if (words.length === 2) words.push(run)
  return words
    .map((word) => withoutAccents(word.toLowerCase()))
    .filter((word) => word.length <= LONGEST_WORD && !STOP_WORDS.has(word))
    .map((word) => (/^\p{sc=Cyrillic}/u.test(word) ? word.slice(0, CYRILLIC_STEM) : stem(word)))
}

function withoutAccents(word: string): string {
  return word.normalize('NFD').replace(/[\u0300-\u036f]/g, '')
}

function characterPairs(run: string): string[] {
  const characters = [...run]
  return characters.length === 1
    ? characters
    : characters.slice(1).map((next, i) => characters[i] + next)
}
