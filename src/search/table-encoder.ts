import type { Awaitable } from '../common/async.js'
import { piecesOf, rowOf, type TokenTable } from '../embedding/token-table.js'
import { rarityOf } from '../ranking/keyword-index.js'
import { findTerm } from '../ranking/keywords.js'
import { countListed, postingsAt } from '../ranking/postings.js'
import { addRow, lengthOf } from '../ranking/vectors.js'
import { runsOf, termsOfRun, wordsOfRun } from '../ranking/words.js'
import type { Snapshot } from '../snapshot/open.js'
import type { QueryEncoder } from './query-encoder.js'

/** How much a word's rarity in the catalog counts. At 0 every word weighs the same. */
const RARITY_POWER = 0.25
/** A word's later pieces, such as its ending, mean less than its first. */
const LATER_PIECE_WEIGHT = 0.5
const NUMBER = /^\d+$/

/** Encodes a query as a weighted sum of its tokens' rows, with no inference. */
export function createTableEncoder(load: () => Awaitable<TokenTable>): QueryEncoder {
  return {
    kind: 'table',
    isTuned: async () => (await load()).isTuned,
    isWord: async (word) => rowOf(await load(), word) >= 0,
    async encode(texts, snapshot, list) {
      const table = await load()
      return texts.map((it) => sumTokens(it, table, snapshot, list))
    },
  }
}

/** All zeros if the table has no token of the text, which leaves the ranking to keywords. */
function sumTokens(
  text: string,
  table: TokenTable,
  snapshot: Snapshot,
  list: Uint32Array,
): Float32Array {
  const words = wordsIn(text, table)
  // A trained table has learnt each token's weight, and holds it in the length of its row.
  const weights = words.map((word) => (table.isTuned ? 1 : weightOf(word, snapshot, list)))
  const laterPiece = table.isTuned ? 1 : LATER_PIECE_WEIGHT
  // "Who am I?" has only words that say nothing elsewhere.
  if (!weights.some(Boolean)) weights.fill(1)

  const sum = new Float32Array(table.dimensions)
  words.forEach((word, i) => {
    if (weights[i] === 0) return
    piecesOf(table, word).forEach((row, piece) => {
      addRow(sum, table.rows, row, weights[i]! * (piece > 0 ? laterPiece : 1))
    })
  })
  const scale = 1 / (lengthOf(sum) || 1)
  for (let i = 0; i < sum.length; i++) sum[i]! *= scale
  return sum
}

/** `getUser` is two words, and `YouTube`, which the model knows, is one. */
function wordsIn(text: string, table: TokenTable): string[] {
  const words: string[] = []
  for (const run of runsOf(text)) {
    const parts = wordsOfRun(run)
    if (parts.length > 1 && rowOf(table, parts.join('')) >= 0) words.push(parts.join(''))
    else words.push(...parts)
  }
  return words
}

function weightOf(word: string, { keywords, toolCount }: Snapshot, list: Uint32Array): number {
  const [term] = termsOfRun(word)
  if (term === undefined || NUMBER.test(word)) return 0
  const holders = postingsAt(keywords.byTerm, findTerm(keywords, term, list))
  return rarityOf(countListed(holders, list, toolCount), list.length) ** RARITY_POWER
}
