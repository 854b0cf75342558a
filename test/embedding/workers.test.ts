import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest'
import { bytesOf, joinBytes, sameBytes } from '../../src/common/bytes.js'
import { locateModel } from '../../src/embedding/model.js'
import { createOnnxEmbedder } from '../../src/embedding/onnx.js'
import { createMemoryStore, publishCatalog } from '../../src/index.js'
import { eventually } from '../support/cli.js'
import { EXAMPLE_CATALOG, folderWith } from '../support/files.js'
import { bundled } from './program.js'
import { TINY_FILES, tinyTokenizer } from './tiny-model.js'

const documents = (count) => Array.from({ length: count }, (_, i) => `${'cat '.repeat(i % 7)}${i}`)
const MANY = documents(512)

/** Its tokenizer knows one word that its weights do not, which fails a run. */
const tiny = () => folderWith({ ...TINY_FILES, 'tokenizer.json': tinyTokenizer(['dog']) })

async function open(options) {
  const embedder = await createOnnxEmbedder({ threads: 2, ...options })
  onTestFinished(() => embedder.close())
  return embedder
}

describe('embedding on worker threads', () => {
  const workers = []
  const note = (worker) => workers.push(worker)
  const running = () => workers.filter(({ threadId }) => threadId !== -1)
  beforeEach(() => {
    workers.length = 0
    process.on('worker', note)
  })
  afterEach(() => {
    process.off('worker', note)
    vi.useRealTimers()
  })

  it('gives the main thread’s vectors, byte for byte', async () => {
    const onWorkers = await (await open()).embed(MANY, 'document')
    const here = await (await open({ threads: 1 })).embed(MANY, 'document')
    expect(workers).toHaveLength(2)
    expect(sameBytes(joinBytes(onWorkers.map(bytesOf)), joinBytes(here.map(bytesOf)))).toBe(true)
  })

  it('starts for a long run of batches, and ends on close', async () => {
    const embedder = await open({ model: tiny() })
    for (let batch = 0; batch < 20; batch++) await embedder.embed(documents(48), 'document')
    expect(running()).toHaveLength(2)
    await embedder.close()
    expect(running()).toEqual([])
  })

  it('does not start for queries, one-tool edits or a catalog of 100 tools', async () => {
    const model = await open({ model: tiny() })
    await model.embed(MANY, 'query')
    for (let edit = 0; edit < 200; edit++) await model.embed(documents(4), 'document')
    const store = createMemoryStore()
    const { embedded } = await publishCatalog({ catalog: EXAMPLE_CATALOG, model, store })
    expect(embedded).toBeGreaterThanOrEqual(100)
    expect(workers).toEqual([])
  })

  it('ends when idle, and starts again only for another long run', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    const embedder = await open({ model: tiny() })
    await embedder.embed(MANY, 'document')
    vi.advanceTimersByTime(60_000)
    await eventually(() => expect(running()).toEqual([]))
    await embedder.embed(documents(48), 'document')
    expect(workers).toHaveLength(2)
    await embedder.embed(MANY, 'document')
    expect(running()).toHaveLength(2)
  })

  it('answers a query before a long batch that began earlier is done', async () => {
    const embedder = await open()
    await embedder.warmUp()
    const batch = embedder.embed(MANY, 'document').then(() => 'batch')
    await eventually(() => expect(workers).toHaveLength(2))
    const query = embedder.embed(['a query'], 'query').then(() => 'query')
    expect(await Promise.race([batch, query])).toBe('query')
    await batch
  })

  it('reports a run that fails, and works again afterwards', async () => {
    const embedder = await open({ model: tiny() })
    await expect(embedder.embed([...MANY, 'dog'], 'document')).rejects.toThrow(/out of data bounds/)
    expect(running()).toEqual([])
    expect(await embedder.embed(MANY, 'document')).toHaveLength(MANY.length)
  })

  it('fails the batch under way clearly when it is closed', async () => {
    const embedder = await open()
    const batch = embedder.embed(MANY, 'document').catch((error) => error)
    await eventually(() => expect(workers).toHaveLength(2))
    await embedder.close()
    expect((await batch).message).toContain('has been closed')
    expect(running()).toEqual([])
  })
})

describe('worker threads in a one-file bundle', () => {
  it('find the runtime, leave the home folder alone, and let the process end', async () => {
    const run = await bundled(`
      let workers = 0
      process.on('worker', () => workers++)
      process.on('exit', () => console.log(workers, vectors.length, 'still running:', running))
      let running = true
      process.once('worker', (worker) => worker.on('exit', () => { running = false }))
      const embedder = await createOnnxEmbedder({ threads: 2, model: process.argv[2] })
      const vectors = await embedder.embed(${JSON.stringify(MANY)}, 'document')`)
    const HOME = folderWith()
    const stdout = '2 512 still running: true\n'
    expect(await run({ HOME }, tiny())).toEqual({ code: 0, stdout, stderr: '' })
    expect(readdirSync(HOME)).toEqual([])
  })

  it('let the process exit cleanly in mid-run', async () => {
    const run = await bundled(`
      let replies = 0
      process.on('worker', (worker) => worker.on('message', () => ++replies > 8 && process.exit(3)))
      const embedder = await createOnnxEmbedder({ threads: 2, model: process.argv[2] })
      await embedder.embed(Array(512).fill('a long text '.repeat(40)), 'document')`)
    expect(await run({}, join((await locateModel()).folder, 'manifest.json'))).toEqual({
      code: 3,
      stdout: '',
      stderr: '',
    })
  })
})
