import { messageOf, ToolsiftError } from '../common/errors.js'
import type { TokenTable } from './token-table.js'

/** Some models mark queries and documents differently. */
export type TextKind = 'query' | 'document'

/** Anything that turns texts into vectors. */
export interface Embedder {
  /** Names the model. Stored vectors are kept under it, so change it whenever the vectors would. */
  id: string
  /** One vector for each text, in order. They need not be normalised. */
  embed(texts: string[], kind: TextKind): Promise<ArrayLike<number>[]> | ArrayLike<number>[]
  /** Loads the model ahead of its first use. It need not be awaited: `embed` retries a failure. */
  warmUp?(): Promise<void>

  /** Whether the model knows a lower-case word whole. With this, typing errors in queries are mended. */
  isWord?(word: string): Promise<boolean>
  /** Frees the model for good. */
  close?(): Promise<void>
  /** Names the weights, if other weights share the `id` because their vectors can be compared. */
  weights?: string
  /** Loads the phrasebook that tools borrow requests from. Only toolsift's own model has one. */
  phrasebook?(): Promise<TokenTable>
}

/** Calls the embedder and checks its answer, since a bad vector would be stored and reused. */
export async function embedTexts(
  embedder: Embedder,
  texts: string[],
  kind: TextKind,
): Promise<Float32Array[]> {
  const fault = (what: string) =>
    new ToolsiftError('invalid_model', `Model "${embedder.id}" ${what}.`)
  let answer: ArrayLike<number>[]
  try {
    answer = await embedder.embed(texts, kind)
  } catch (cause) {
    if (cause instanceof ToolsiftError) throw cause
    throw new ToolsiftError(
      'model_unavailable',
      `Model "${embedder.id}" failed: ${messageOf(cause)}`,
      { cause },
    )
  }
  if (!Array.isArray(answer) || answer.length !== texts.length) {
    throw fault(`did not return one vector for each of ${texts.length} texts`)
  }
  return answer.map((values) => {
    const vector = new Float32Array(typeof values === 'object' ? values : [])
    if (vector.length === 0 || !allFinite(vector)) {
      throw fault('returned a vector that is not a list of finite numbers')
    }
    return vector
  })
}

export function checkDimensions(model: string, vector: Float32Array, expected: number): void {
  if (vector.length === expected) return
  const message = `Model "${model}" gave vectors of ${expected} numbers, and now one of ${vector.length}. Another model needs another id.`
  throw new ToolsiftError('invalid_model', message)
}

function allFinite(vector: Float32Array): boolean {
  for (let i = 0; i < vector.length; i++) if (!Number.isFinite(vector[i])) return false
  return true
}
