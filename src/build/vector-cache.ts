import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js'
import { inParallel } from '../common/async.js'
import { type Bytes, bytesOf } from '../common/bytes.js'
import { unlessDamaged } from '../common/errors.js'
import { contentId, ID_LENGTH, textId } from '../common/hash.js'
import type { Quantized } from '../ranking/vectors.js'
import type { Store } from '../store/store.js'

/** Tool vectors by the id of their text. Every catalog in a store shares them. */
export interface VectorCache {
  find(wanted: ReadonlySet<string>): Promise<Map<string, Quantized>>
  add(vectors: ReadonlyMap<string, Quantized>): Promise<void>
}

const VECTORS = 'vectors/'

/** Vectors are stored in immutable packs, so that builds can add to the cache at the same time. */
const PACK_SIZE = 2048
/** Each edit leaves a small pack. They are merged when there are more than this. */
const SMALL_PACKS_KEPT = 16
const ID_BYTES = ID_LENGTH / 2

export function openVectorCache(store: Store, model: string): VectorCache {
  const folder = `${VECTORS}${textId(model)}/`

  async function add(vectors: ReadonlyMap<string, Quantized>): Promise<string[]> {
    const entries = [...vectors]
    const starts = Array.from(
      { length: Math.ceil(entries.length / PACK_SIZE) },
      (_, i) => i * PACK_SIZE,
    )
    return inParallel(starts, async (start) => {
      const pack = encodePack(entries.slice(start, start + PACK_SIZE))
      const key = folder + (await contentId(pack))
      await store.put(key, pack)
      return key
    })
  }

  return {
    async find(wanted) {
      const found = new Map<string, Quantized>()
      const small = new Map<string, [string, Quantized][]>()
      await inParallel(await store.list(folder), async (key) => {
        const pack = await unlessDamaged(store.get(key))
        // A damaged pack only costs the time to embed its tools again.
        const entries = pack && key === folder + (await contentId(pack)) ? decodePack(pack) : []
        for (const [id, vector] of entries) if (wanted.has(id)) found.set(id, vector)
        if (entries.length < PACK_SIZE) small.set(key, entries)
      })
      if (small.size > SMALL_PACKS_KEPT) {
        for (const key of await add(new Map([...small.values()].flat()))) small.delete(key)
        await inParallel(small.keys(), (key) => store.remove(key))
      }
      return found
    },
    async add(vectors) {
      await add(vectors)
    },
  }
}

/** Drops every model's vectors, so that the next build embeds every tool. */
export async function clearVectorCache(store: Store): Promise<void> {
  await inParallel(await store.list(VECTORS), (key) => store.remove(key))
}

/** The number of dimensions, then for each vector its id, scale and values. */
function encodePack(entries: readonly [string, Quantized][]): Bytes {
  const dimensions = entries[0]![1].values.length
  const entryBytes = ID_BYTES + 4 + dimensions
  const pack = new Uint8Array(4 + entries.length * entryBytes)
  const view = new DataView(pack.buffer)
  view.setUint32(0, dimensions, true)
  entries.forEach(([id, { scale, values }], i) => {
    const at = 4 + i * entryBytes
    pack.set(hexToBytes(id), at)
    view.setFloat32(at + ID_BYTES, scale, true)
    pack.set(bytesOf(values), at + ID_BYTES + 4)
  })
  return pack
}

function decodePack(pack: Bytes): [string, Quantized][] {
  const view = new DataView(pack.buffer, pack.byteOffset)
  const dimensions = view.getUint32(0, true)
  const entries: [string, Quantized][] = []
  for (let at = 4; at < pack.length; at += ID_BYTES + 4 + dimensions) {
    const values = new Int8Array(pack.buffer, pack.byteOffset + at + ID_BYTES + 4, dimensions)
    const scale = view.getFloat32(at + ID_BYTES, true)
    entries.push([bytesToHex(pack.subarray(at, at + ID_BYTES)), { values, scale }])
  }
  return entries
}
