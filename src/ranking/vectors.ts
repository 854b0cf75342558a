import { KERNEL } from './kernel.generated.js'

/** A unit vector as int8 values; multiplying by `scale` gives it back. */
export interface Quantized {
  values: Int8Array
  scale: number
}

/** One quantized vector a tool, end to end. */
export interface VectorTable {
  rows: Int8Array
  scales: Float32Array
}

/** The SIMD scan reads this many values a step, so rows are padded to a multiple of it. */
const ROW_STEP = 16

function rowWidth(dimensions: number): number {
  return Math.ceil(dimensions / ROW_STEP) * ROW_STEP
}

export function dot(a: Float32Array, b: Float32Array | Int8Array): number {
  let sum = 0
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!
  return sum
}

export function addRow(sum: Float32Array, rows: Int8Array, row: number, weight: number): void {
  for (let i = 0, at = row * sum.length; i < sum.length; i++, at++) sum[i]! += weight * rows[at]!
}

export function lengthOf(vector: Float32Array): number {
  return Math.sqrt(dot(vector, vector))
}

export function unit(vector: Float32Array): Float32Array {
  const length = lengthOf(vector) || 1
  const scaled = new Float32Array(vector.length)
  for (let i = 0; i < scaled.length; i++) scaled[i] = vector[i]! / length
  return scaled
}

export function weightedSum(
  parts: readonly { vector: Float32Array; weight: number }[],
): Float32Array {
  const sum = new Float32Array(parts[0]?.vector.length ?? 0)
  for (const { vector, weight } of parts) {
    for (let i = 0; i < sum.length; i++) sum[i]! += weight * vector[i]!
  }
  return sum
}

export function quantize(vector: Float32Array): Quantized {
  const values = new Int8Array(vector.length)
  return { values, scale: Math.fround(quantizeInto(values, vector, 127)) }
}

/** Rounds `vector` into `target` with its largest value at ±`peak`, and returns the scale. */
function quantizeInto(target: Int8Array | Int16Array, vector: Float32Array, peak: number): number {
  let largest = 0
  for (let i = 0; i < vector.length; i++) largest = Math.max(largest, Math.abs(vector[i]!))
  const scale = largest / peak || 1
  for (let i = 0; i < vector.length; i++) target[i] = Math.round(vector[i]! / scale)
  return scale
}

export function packVectors(vectors: readonly Quantized[], dimensions: number): VectorTable {
  const width = rowWidth(dimensions)
  const rows = new Int8Array(vectors.length * width)
  for (const [row, { values }] of vectors.entries()) rows.set(values, row * width)
  return { rows, scales: Float32Array.from(vectors, ({ scale }) => scale) }
}

export function dequantize({ values, scale }: Quantized): Float32Array {
  return new Float32Array(values).map((value) => value * scale)
}

export function vectorAt(
  { rows, scales }: VectorTable,
  row: number,
  dimensions: number,
): Float32Array {
  const start = row * rowWidth(dimensions)
  return dequantize({ values: rows.subarray(start, start + dimensions), scale: scales[row]! })
}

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
