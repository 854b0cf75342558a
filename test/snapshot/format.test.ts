import fc from 'fast-check'
import { expect, it } from 'vitest'
import { createMemoryStore, publishCatalog } from '../../src/index.js'
import { loadSnapshot } from '../../src/snapshot/chunks.js'
import { allTools, openSnapshot } from '../../src/snapshot/open.js'
import { model, OFFICE_TOOLS } from '../support/search.js'

const store = createMemoryStore()
const { snapshot: id } = await publishCatalog({ tools: OFFICE_TOOLS, store, model })
const key = `snapshots/${id}/0`
const bytes = await store.get(key)

it('records its model, and holds every tool in the order of their names', () => {
  const snapshot = openSnapshot(id, bytes)
  expect(snapshot).toMatchObject({ model: model.id, dimensions: 384 })
  expect(allTools(snapshot).map(({ name }) => name)).toEqual(
    OFFICE_TOOLS.map(({ source, name }) => `${source}__${name}`).sort(),
  )
})

it('refuses a later format by name', () => {
  const later = bytes.slice()
  later[4] = 9
  expect(() => openSnapshot(id, later)).toThrow('has format 9')
})

it('refuses any cut or changed byte, naming the snapshot', async () => {
  await fc.assert(
    fc.asyncProperty(fc.nat(bytes.length - 1), fc.nat(255), async (at, change) => {
      const damaged = change === 0 ? bytes.slice(0, at) : bytes.with(at, bytes[at] ^ change)
      await store.put(key, damaged)
      await expect(loadSnapshot(store, { id, bytes: bytes.length })).rejects.toMatchObject({
        code: 'store_damaged',
        message: expect.stringContaining(id),
      })
    }),
    { numRuns: 300 },
  )
})

it('opens a cut snapshot to a clear error, even without the checksum', () => {
  fc.assert(
    fc.property(fc.nat(bytes.length - 9), (length) => {
      expect(() => openSnapshot(id, bytes.slice(0, length))).toThrow(/^The snapshot /)
    }),
  )
})
