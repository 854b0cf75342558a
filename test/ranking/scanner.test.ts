import fc from 'fast-check'
import { expect, it } from 'vitest'
import { topK } from '../../src/ranking/top-k.js'
import {
  createScanner,
  dequantize,
  packVectors,
  quantize,
  unit,
} from '../../src/ranking/vectors.js'

const vectorOf = (length) =>
  fc
    .array(fc.integer({ min: -1000, max: 1000 }), { minLength: length, maxLength: length })
    .map((values) => unit(new Float32Array(values)))

const plainDot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0)

it('scans any rows of any width as plain arithmetic does', () => {
  const tables = fc.integer({ min: 1, max: 70 }).chain((dimensions) =>
    fc.record({
      query: vectorOf(dimensions),
      rows: fc.array(fc.tuple(vectorOf(dimensions), fc.boolean()), { minLength: 1, maxLength: 12 }),
    }),
  )
  fc.assert(
    fc.property(tables, ({ query, rows }) => {
      const quantized = rows.map(([vector]) => quantize(vector))
      const listed = Uint32Array.from(rows.keys()).filter((row) => rows[row][1])
      const scores = createScanner(packVectors(quantized, query.length))(query, listed)
      for (const row of listed)
        expect(scores[row]).toBeCloseTo(plainDot(dequantize(quantized[row]), query), 3)
    }),
  )
})

it.each([384, 1024, 4096])(
  'does not overflow on the worst case with %i dimensions',
  (dimensions) => {
    const flat = unit(new Float32Array(dimensions).fill(1))
    const table = packVectors([quantize(flat), quantize(flat.map((value) => -value))], dimensions)
    const scores = createScanner(table)(flat, Uint32Array.of(0, 1))
    expect([...scores]).toEqual([expect.closeTo(1, 4), expect.closeTo(-1, 4)])
  },
)

it('picks the same top k as a full sort, ties included', () => {
  fc.assert(
    fc.property(
      fc.array(fc.integer({ min: -5, max: 5 })),
      fc.integer({ min: 1, max: 15 }),
      (values, k) => {
        const sorted = [...values.keys()].sort((a, b) => values[b] - values[a])
        expect(topK(new Float32Array(values), Uint32Array.from(values.keys()), k)).toEqual(
          sorted.slice(0, k),
        )
      },
    ),
  )
})
