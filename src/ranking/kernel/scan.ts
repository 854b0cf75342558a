// AssemblyScript. `scripts/build-kernel.ts` compiles it; `../scanner.ts` lays out its memory.

/**
 * For each listed row, writes its int8 values · the int16 query × the row's scale × `queryScale`
 * to `scores[row]`. `width` is a multiple of 16.
 */
export function scan(
  rows: usize,
  scales: usize,
  width: usize,
  list: usize,
  count: usize,
  query: usize,
  queryScale: f32,
  scores: usize,
): void {
  for (let position: usize = 0; position < count; position++) {
    const row = <usize>load<u32>(list + (position << 2))
    const values = rows + row * width
    // Two sums, so that one addition need not wait for the other.
    let low = i32x4.splat(0)
    let high = i32x4.splat(0)
    for (let i: usize = 0; i < width; i += 16) {
      const at = query + (i << 1)
      low = i32x4.add(low, i32x4.dot_i16x8_s(v128.load8x8_s(values + i), v128.load(at)))
      high = i32x4.add(high, i32x4.dot_i16x8_s(v128.load8x8_s(values + i, 8), v128.load(at, 16)))
    }
    const sums = i32x4.add(low, high)
    const dot =
      i32x4.extract_lane(sums, 0) +
      i32x4.extract_lane(sums, 1) +
      i32x4.extract_lane(sums, 2) +
      i32x4.extract_lane(sums, 3)
    store<f32>(scores + (row << 2), <f32>dot * load<f32>(scales + (row << 2)) * queryScale)
  }
}
