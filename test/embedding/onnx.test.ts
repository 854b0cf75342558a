import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { createOnnxEmbedder } from '../../src/embedding/onnx.js'
import { folderWith } from '../support/files.js'
import { bundled, ROOT } from './program.js'
import { manifestOf, TINY_FILES, tinyOnnx, vectorOf } from './tiny-model.js'

const fromFolder = (files = {}) =>
  createOnnxEmbedder({ model: folderWith({ ...TINY_FILES, ...files }) })

function fromManifest(settings, files = {}) {
  const manifest = manifestOf(TINY_FILES, settings)
  const folder = folderWith({ ...TINY_FILES, 'manifest.json': manifest, ...files })
  return createOnnxEmbedder({ model: join(folder, 'manifest.json') })
}

function watchSessions() {
  process.env.ORT_DISABLE_TELEMETRY = '1'
  return vi.spyOn(createRequire(import.meta.url)('onnxruntime-node').InferenceSession, 'create')
}

afterEach(() => vi.restoreAllMocks())

describe('the default model', () => {
  it('puts texts of like meaning close together', async () => {
    const texts = ['refund a payment', 'give the customer their money back', 'weather in Oslo']
    const [query, near, far] = await (await createOnnxEmbedder()).embed(texts, 'query')
    const likeness = (other) => query.reduce((sum, value, i) => sum + value * other[i], 0)
    expect(query).toHaveLength(384)
    expect(likeness(near)).toBeGreaterThan(3 * Math.abs(likeness(far)))
  })

  it('runs with telemetry off and writes nothing to an empty home folder', async () => {
    const run = await bundled(`
      await (await createOnnxEmbedder({ model: process.argv[2] })).embed(['a text'], 'query')
      console.log(process.env.ORT_DISABLE_TELEMETRY)`)
    const HOME = folderWith()
    expect(await run({ HOME }, join(ROOT, 'models/default/manifest.json'))).toEqual({
      code: 0,
      stdout: '1\n',
      stderr: '',
    })
    expect(readdirSync(HOME)).toEqual([])
  })

  it('names a platform that the runtime has no build for', async () => {
    const run = await bundled(`
      Object.defineProperties(process, { platform: { value: 'darwin' }, arch: { value: 'x64' } })
      const embedder = await createOnnxEmbedder({ model: process.argv[2] })
      await embedder.embed(['a text'], 'query').catch((error) => console.log(error.message))`)
    const { stdout } = await run({}, join(ROOT, 'models/default/manifest.json'))
    expect(stdout).toMatch(/no build for darwin-x64.*Apple silicon/)
  })

  it('says what a bundled program must ship', async () => {
    const run = await bundled(
      'await createOnnxEmbedder().catch((error) => console.log(error.message))',
    )
    expect((await run({})).stdout).toContain('ship its models/default folder')
  })

  it('has its runtime’s install script turned off, for new and old npm', () => {
    const read = (path) => readFileSync(join(ROOT, path), 'utf8')
    expect(JSON.parse(read('package.json')).allowScripts['onnxruntime-node']).toBe(false)
    expect(read('.npmrc')).toMatch(/^onnxruntime-node-install=skip$/m)
    // npm hands that setting to the script under this name.
    expect(read('node_modules/onnxruntime-node/script/install-utils.js')).toContain(
      'npm_config_onnxruntime_node_install',
    )
  })
})

describe('a model’s session', () => {
  it('is created on first use, once for all callers', async () => {
    const create = watchSessions()
    const embedder = await fromFolder()
    expect(create).not.toHaveBeenCalled()
    await Promise.all([embedder.warmUp(), vectorOf(embedder, 'cat'), vectorOf(embedder, 'cat')])
    await vectorOf(embedder, 'cat')
    expect(create).toHaveBeenCalledOnce()
  })

  it('is created again after a failure, which an unawaited warm-up keeps to itself', async () => {
    const create = watchSessions().mockRejectedValueOnce(new Error('out of memory'))
    const embedder = await fromFolder()
    embedder.warmUp()
    await expect(vectorOf(embedder, 'cat')).rejects.toThrow(/model\.onnx: out of memory/)
    expect(await vectorOf(embedder, 'cat')).toEqual([2, 4])
    expect(create).toHaveBeenCalledTimes(2)
  })

  it.each(['before', 'during', 'after'])('refuses work once closed %s loading', async (when) => {
    const embedder = await fromFolder()
    const loading = when === 'before' ? undefined : embedder.warmUp()
    if (when === 'after') await loading
    await embedder.close()
    await embedder.close()
    await expect(vectorOf(embedder, 'cat')).rejects.toMatchObject({
      code: 'model_unavailable',
      message: expect.stringContaining('has been closed'),
    })
  })
})

describe('another model', () => {
  it.each([
    ['mean', [2, 4]],
    ['cls', [6, 0]],
  ])('pools by %s, from a manifest or a folder', async (pooling, vector) => {
    const settings = { pooling_mode_cls_token: pooling === 'cls' }
    const folder = await fromFolder({ '1_Pooling/config.json': settings })
    const manifest = await fromManifest({ pooling })
    expect(await vectorOf(folder, 'cat')).toEqual(vector)
    expect(await vectorOf(manifest, 'cat')).toEqual(vector)
    expect(folder.id).toBe(manifest.id)
  })

  it('gives an output that is already pooled as it is', async () => {
    const embedder = await fromFolder({ 'model.onnx': tinyOnnx({ pooled: true }) })
    expect(await vectorOf(embedder, 'cat')).toEqual([6, 12])
  })

  it('marks queries and documents with their prefixes', async () => {
    const prompts = { query: 'query ', passage: 'passage ' }
    for (const embedder of [
      await fromManifest({ queryPrefix: prompts.query, documentPrefix: prompts.passage }),
      await fromFolder({ 'config_sentence_transformers.json': { prompts } }),
    ]) {
      expect(await vectorOf(embedder, 'cat', 'query')).toEqual([6, 3])
      expect(await vectorOf(embedder, 'cat', 'document')).toEqual([-3, 3])
    }
  })

  it('cuts a long text at the limit, and keeps the closing token', async () => {
    const embedder = await fromManifest({ maxTokens: 8 })
    expect(await vectorOf(embedder, 'cat '.repeat(100_000))).toEqual([6 / 8, (6 * 12) / 8])
  })

  it('has an id that changes with anything that shapes a vector', async () => {
    const changes = [{}, { pooling: 'cls' }, { maxTokens: 9 }, { queryPrefix: 'a' }]
    const embedders = await Promise.all([
      ...changes.map((change) => fromManifest(change)),
      fromManifest({ documentPrefix: 'a' }),
      fromFolder({ 'model.onnx': tinyOnnx({ pooled: true }) }),
    ])
    expect(new Set(embedders.map(({ id }) => id)).size).toBe(embedders.length)
  })

  it('reads a manifest and a tokenizer that were saved with a byte-order mark', async () => {
    const files = { ...TINY_FILES, 'tokenizer.json': `\uFEFF${TINY_FILES['tokenizer.json']}` }
    const manifest = `\uFEFF${JSON.stringify(manifestOf(files))}`
    const embedder = await fromManifest({}, { ...files, 'manifest.json': manifest })
    expect(await vectorOf(embedder, 'cat')).toEqual([2, 4])
  })

  it.each([
    [/holds none of .*model\.onnx/, () => createOnnxEmbedder({ model: folderWith() })],
    [/manifest\.json: pooling/, () => fromManifest({ pooling: 'max' })],
    [/model\.onnx is damaged/, () => fromManifest({}, { 'model.onnx': 'cut' })],
    [/Cannot load the model .*model\.onnx/, () => fromFolder({ 'model.onnx': 'not a model' })],
    [/tokenizer\.json/, () => fromFolder({ 'tokenizer.json': '{"model":' })],
    [/1_Pooling.config\.json/, () => fromFolder({ '1_Pooling/config.json': '{' })],
    [
      /only mean and CLS/,
      () => fromFolder({ '1_Pooling/config.json': { pooling_mode_lasttoken: true } }),
    ],
    [/"pixels"/, () => fromFolder({ 'model.onnx': tinyOnnx({ inputs: ['pixels'] }) })],
    [/threads/, () => createOnnxEmbedder({ threads: 0 })],
  ])('is refused with the cause: %s', async (reason, create) => {
    await expect(create().then((embedder) => vectorOf(embedder, 'cat'))).rejects.toThrow(reason)
  })
})
