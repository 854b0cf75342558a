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
