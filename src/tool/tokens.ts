import { encodeJson } from '../common/bytes.js'

/** Tool definitions average more than this with real tokenizers, so a budget errs on the safe side. */
const BYTES_PER_TOKEN = 4

/** About how many tokens a definition costs in a prompt. */
export function estimateTokens(definition: unknown): number {
  return Math.ceil(encodeJson(definition).length / BYTES_PER_TOKEN)
}
