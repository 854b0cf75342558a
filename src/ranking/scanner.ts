import { KERNEL } from './kernel.generated.js'
import { quantizeInto, type VectorTable } from './vectors.js'

/**
 * Dot products of a query with the listed rows, indexed by row. Other entries mean nothing, and
 * the next scan overwrites them all.
 */
export type Scanner = (query: Float32Array, list: Uint32Array) => Float32Array

const PAGE_BYTES = 65_536
let kernel: WebAssembly.Module | undefined

/** For a runtime that may import WebAssembly but not compile it. Call it before the first search. */
export function provideKernel(compiled: WebAssembly.Module): void {
  kernel = compiled
}

/** Copies the vectors into WebAssembly memory, once, for exact SIMD scans. */
export function createScanner({ rows, scales }: VectorTable): Scanner {
  const count = scales.length
  const width = count && rows.length / count
  const queryAt = rows.length
  const scalesAt = queryAt + 2 * width
  const listAt = scalesAt + 4 * count
  const scoresAt = listAt + 4 * count

  kernel ??= new WebAssembly.Module(KERNEL)
  const memory = new WebAssembly.Memory({ initial: Math.ceil((scoresAt + 4 * count) / PAGE_BYTES) })
  const scan = new WebAssembly.Instance(kernel, { env: { memory } }).exports.scan as (
    ...args: number[]
  ) => void
  new Int8Array(memory.buffer).set(rows)
  new Float32Array(memory.buffer, scalesAt).set(scales)
  const queryValues = new Int16Array(memory.buffer, queryAt, width)
  const listed = new Uint32Array(memory.buffer, listAt, count)
  const scores = new Float32Array(memory.buffer, scoresAt, count)
  // The finest query whose dot product cannot overflow 32 bits.
  const peak = Math.min(2 ** 15 - 1, Math.floor((2 ** 31 - 1) / (127 * width)))

  return (query, list) => {
    const queryScale = quantizeInto(queryValues, query, peak)
    listed.set(list)
    scan(0, scalesAt, width, listAt, list.length, queryAt, queryScale, scoresAt)
    return scores
  }
}
