import { encodeJson } from '../common/bytes.js'

/**
 * With the o200k tokenizer, a catalog's definitions average a little more than this, so a budget
 * tends to err on the safe side. One definition full of codes or symbols can be well under.
 * `bench/tokens.ts` measures both.
 */
const BYTES_PER_TOKEN = 4

/** About how many tokens a definition costs in a prompt. */
export function estimateTokens(definition: unknown): number {
  return Math.ceil(encodeJson(definition).length / BYTES_PER_TOKEN)
}
