import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { createMemoryStore, createToolSearch } from '../../src/index.js'
import { folderWith, writeFiles } from '../support/files.js'
import { TINY_FILES, tinyOnnx, tinyTokenizer } from './tiny-model.js'

const tools = [{ name: 'pet', description: 'cat' }]
const tablesIn = (folder) => readdirSync(folder).filter((name) => name.startsWith('token-table'))

/** Searches with a model's table, and says whether it had to be derived. */
async function searchWith(model) {
  const progress = []
  const search = await createToolSearch({
    tools,
    model,
    encoder: 'table',
    store: createMemoryStore(),
    onProgress: (report) => report.task.includes('token table') && progress.push(report),
  })
  const reply = await search.search({ query: 'cat' }).finally(search.close)
  return { reply, progress, derived: progress.length > 0 }
}

describe('the token table', () => {
  it('is derived once, with progress, and kept beside the model', async () => {
    const folder = folderWith(TINY_FILES)
    const first = await searchWith(folder)
    const second = await searchWith(folder)

    expect(first.progress.at(-1)).toMatchObject({ done: 3, total: 3 })
    expect(tablesIn(folder)).toHaveLength(1)
    expect(second).toMatchObject({ derived: false, reply: first.reply })
  })

  it.each([
    ['cut short', (bytes) => bytes.subarray(0, -1)],
    ['empty', () => ''],
    ['changed in one byte', (bytes) => bytes.with(66, bytes[66] ^ 1)],
  ])('is derived again when its file is %s', async (_, damage) => {
    const folder = folderWith(TINY_FILES)
    await searchWith(folder)
    const path = join(folder, tablesIn(folder)[0])
    const intact = readFileSync(path)
    writeFileSync(path, damage(intact))

    expect((await searchWith(folder)).derived).toBe(true)
    expect(readFileSync(path)).toEqual(intact)
  })

  it('is never taken from another model, even under this one’s name', async () => {
    const folder = folderWith(TINY_FILES)
    await searchWith(folder)
    const [old] = tablesIn(folder)
    writeFiles(folder, { 'model.onnx': tinyOnnx({ pooled: true }) })
    expect((await searchWith(folder)).derived).toBe(true)

    const own = tablesIn(folder).find((name) => name !== old)
    writeFiles(folder, { [own]: readFileSync(join(folder, old)) })
    expect((await searchWith(folder)).derived).toBe(true)
  })

  it('names the file that it cannot save', async () => {
    const folder = folderWith(TINY_FILES)
    await searchWith(folder)
    const path = join(folder, tablesIn(folder)[0])
    rmSync(path)
    mkdirSync(path)
    await expect(searchWith(folder)).rejects.toThrow(`Cannot save the token table as ${path}`)
  })

  it('refuses a vocabulary that marks pieces another way', async () => {
    const folder = folderWith({
      ...TINY_FILES,
      'tokenizer.json': tinyTokenizer().replace('##', '@@'),
    })
    await expect(searchWith(folder)).rejects.toThrow('WordPiece')
  })

  it('refuses a model that is only a function', async () => {
    const model = { id: 'mine', embed: (texts) => texts.map(() => [1, 0]) }
    await expect(searchWith(model)).rejects.toThrow('needs the files of the model "mine"')
  })
})
