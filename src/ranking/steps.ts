/** A part of a query that may need a tool of its own: about a sentence. */
export interface Step {
  text: string
  /** About how many tokens a model makes of it. */
  tokens: number
}

const SENTENCE_END = /(?<=[.!?])\s+|(?<=[。！？\n])/u
/** A word piece of up to eight letters, or any one other character. */
const TOKEN = /[A-Za-z]{1,8}|\d{1,3}|\S/gu
/** A shorter fragment ("Thanks!") says too little alone, and joins a neighbour. */
const FEWEST_WORDS = 3
/** A longer sentence is divided, since a model would not read its end. */
const LONGEST_STEP = 100
/** No token spans more characters, so text past this many for each token need not be looked at. */
const CHARACTERS_PER_TOKEN = 16

/**
 * Splits a query into steps of at most `budget` tokens in all. A longer one loses its middle,
 * since people ask for what they want before or after the text that they paste.
 */
export function splitSteps(query: string, budget: number): { steps: Step[]; cut: boolean } {
  const text = keepEnds(query, budget)
  const steps: Step[] = []
  for (const sentence of text.split(SENTENCE_END).flatMap(divide)) {
    const last = steps.at(-1)
    if (last && (isFragment(sentence.text) || isFragment(last.text))) {
      last.text += ` ${sentence.text}`
      last.tokens += sentence.tokens
    } else steps.push(sentence)
  }
  return { steps, cut: text !== query }
}

/** About how many tokens a model makes of a text, counting no further than `most` needs. */
export function countTokens(text: string, most: number): number {
  if (text.length > most * CHARACTERS_PER_TOKEN) return most + 1
  return tokenStarts(text).length
}

function tokenStarts(text: string): number[] {
  return Array.from(text.matchAll(TOKEN), (match) => match.index)
}

function keepEnds(text: string, budget: number): string {
  if (countTokens(text, budget) <= budget) return text
  const half = Math.floor(budget / 2)
  const head = text.slice(0, half * CHARACTERS_PER_TOKEN)
  const tail = text.slice(-half * CHARACTERS_PER_TOKEN)
  return `${head.slice(0, tokenStarts(head)[half])}\n${tail.slice(tokenStarts(tail).at(-half))}`
}

function divide(sentence: string): Step[] {
  const starts = tokenStarts(sentence)
  const pieces = Math.ceil(starts.length / LONGEST_STEP)
  const size = Math.ceil(starts.length / pieces)
  return Array.from({ length: pieces }, (_, i) => ({
    text: sentence.slice(starts[i * size], starts[(i + 1) * size]).trim(),
    tokens: Math.min(size, starts.length - i * size),
  }))
}

function isFragment(text: string): boolean {
  return (text.match(/\p{sc=Han}|[^\s\p{sc=Han}]+/gu) ?? []).length < FEWEST_WORDS
}
