import { countTokens, firstTokens, lastTokens, tokenStarts } from './words.js'

/** A part of a query that may need a tool of its own: a sentence, or a clause of one. */
export interface Step {
  text: string
  /** What the model reads: the text without filler, since inference is paid for by the token. */
  gist: string
}

const STEP_BREAK = /(?<=[.!?;]) |\n|(?<=[。！？])|,? (?:and then|then|and also|as well as|and) /
/** A shorter piece ("Thanks!", "or Friday") says too little alone, and joins a neighbour. */
const FEWEST_WORDS = 3
/** A longer piece is divided, since a model would not read its end. In tokens. */
const LONGEST_STEP = 100

/** Words of direction and negation are not filler. */
const FILLER = new Set(
  `a an the i me my we our us you your please can could would should will is are was were be been am
  do does did have has had that this these those it its also some any just really very kindly
  additionally furthermore moreover finally lastly hi hello hey thanks thank i'm i'd i've i'll we're
  we'd it's need want like help`.split(/\s+/),
)

/**
 * At most `budget` tokens of a query. A longer one loses its middle, since people ask for what
 * they want before or after the text that they paste.
 */
export function keepEnds(query: string, budget: number): string {
  if (query.length <= budget || countTokens(query, budget) <= budget) return query
  const half = Math.floor(budget / 2)
  return `${firstTokens(query, half)}\n${lastTokens(query, half)}`
}

export function splitSteps(query: string): Step[] {
  const texts: string[] = []
  for (const piece of query.replace(/[^\S\n]+/g, ' ').split(STEP_BREAK)) {
    const text = piece.trim()
    if (text === '') continue
    const last = texts.at(-1)
    if (last && (isFragment(text) || isFragment(last))) texts[texts.length - 1] = `${last} ${text}`
    else texts.push(text)
  }
  return (texts.length > 0 ? texts : [query])
    .flatMap(divide)
    .map((text) => ({ text, gist: withoutFiller(text) }))
}

function divide(text: string): string[] {
  if (text.length <= LONGEST_STEP || countTokens(text) <= LONGEST_STEP) return [text]
  const starts = tokenStarts(text)
  const pieces = Math.ceil(starts.length / LONGEST_STEP)
  const size = Math.ceil(starts.length / pieces)
  return Array.from({ length: pieces }, (_, i) =>
    text.slice(starts[i * size], starts[(i + 1) * size]).trim(),
  )
}

function isFragment(text: string): boolean {
  if (text.split(' ', FEWEST_WORDS).length >= FEWEST_WORDS) return false
  // Chinese puts no spaces between words, most of which have two characters.
  return (text.match(/\p{sc=Han}/gu)?.length ?? 0) < 2 * FEWEST_WORDS
}

function withoutFiller(text: string): string {
  const isFiller = (word: string) => {
    const bare = word.replace(/[,.!?;:]$/, '').replace('’', "'")
    // US, IT and CAN are names.
    return FILLER.has(bare.toLowerCase()) && (bare.length === 1 || bare !== bare.toUpperCase())
  }
  return (
    text
      .split(' ')
      .filter((word) => !isFiller(word))
      .join(' ') || text
  )
}
