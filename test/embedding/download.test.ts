import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { basename, join } from 'node:path'
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest'
import { createOnnxEmbedder } from '../../src/embedding/onnx.js'
import { eventually } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import { bundled } from './program.js'
import { manifestOf, TINY_FILES, vectorOf } from './tiny-model.js'

const model = manifestOf(TINY_FILES, { repository: 'example/tiny', revision: 'r1' })
const weights = TINY_FILES['model.onnx']
const CAT = [2, 4]

/** A model hub on loopback, and an empty cache. `hub.send` answers for the weights. */
async function startHub() {
  const server = createServer((request, response) => {
    hub.requests.push(request.url)
    const name = basename(request.url)
    if (!TINY_FILES[name] || request.url.includes('absent')) return response.writeHead(404).end()
    response.setHeader('content-length', TINY_FILES[name].length)
    if (name === 'model.onnx') hub.send(response)
    else response.end(TINY_FILES[name])
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const env = {
    HF_ENDPOINT: `http://127.0.0.1:${server.address().port}/`,
    TOOLSIFT_MODEL_DIR: folderWith(),
  }
  const hub = {
    env,
    folder: join(env.TOOLSIFT_MODEL_DIR, 'example/tiny/r1'),
    requests: [],
    send: (response) => response.end(weights),
    close: () => server.close().closeAllConnections(),
  }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  onTestFinished(hub.close)
  return hub
}

afterEach(() => vi.unstubAllEnvs())

describe('downloading a model', () => {
  it('happens on first use, and once', async () => {
    const hub = await startHub()
    const embedder = await createOnnxEmbedder({ model })
    expect(hub.requests).toEqual([])
    expect(await vectorOf(embedder, 'cat')).toEqual(CAT)
    expect(await vectorOf(await createOnnxEmbedder({ model }), 'cat')).toEqual(CAT)
    expect(hub.requests).toEqual([
      '/example/tiny/resolve/r1/model.onnx',
      '/example/tiny/resolve/r1/tokenizer.json',
    ])
  })

  it('shows progress, and puts no file in place until it is whole', async () => {
    const hub = await startHub()
    const responses = []
    hub.send = (response) => responses.push(response) && response.write(weights.subarray(0, 20))
    const reports = []
    const embedder = await createOnnxEmbedder({ model, onProgress: (it) => reports.push(it) })
    const loading = embedder.warmUp()

    const report = { task: 'Downloading model.onnx', unit: 'bytes', total: weights.length }
    await eventually(() => expect(reports).toEqual([{ ...report, done: 20 }]))
    expect(existsSync(join(hub.folder, 'model.onnx'))).toBe(false)
    responses[0].end(weights.subarray(20))
    await loading
    expect(reports).toContainEqual({ ...report, done: weights.length })
  })

  it.each([
    ['is cut short', (it) => it.write(weights.subarray(0, 20), () => it.destroy()), /terminated/],
    ['has other bytes', (it) => it.end(Buffer.alloc(weights.length)), /SHA-256 is not the pinned/],
    ['is refused', (it) => it.writeHead(404).end(weights), /HTTP 404/],
  ])('keeps nothing of one that %s, and tries again on the next use', async (_, send, reason) => {
    const hub = await startHub()
    const sendWhole = hub.send
    hub.send = send
    const embedder = await createOnnxEmbedder({ model })
    await expect(vectorOf(embedder, 'cat')).rejects.toThrow(reason)
    expect(readdirSync(hub.env.TOOLSIFT_MODEL_DIR)).toEqual([])
    hub.send = sendWhole
    expect(await vectorOf(embedder, 'cat')).toEqual(CAT)
  })

  it.each([
    ['truncated', weights.subarray(0, 20)],
    ['corrupt', Buffer.alloc(weights.length)],
  ])('replaces a cached file that is %s', async (_, damaged) => {
    const hub = await startHub()
    writeFiles(hub.folder, { ...TINY_FILES, 'model.onnx': damaged })
    expect(await vectorOf(await createOnnxEmbedder({ model }), 'cat')).toEqual(CAT)
    expect(readFileSync(join(hub.folder, 'model.onnx'))).toEqual(weights)
    expect(hub.requests).toHaveLength(1)
  })

  it('is safe when two processes start at once', async () => {
    const hub = await startHub()
    const responses = []
    hub.send = (response) => {
      if (responses.push(response) === 2) for (const each of responses) each.end(weights)
    }
    const run = await bundled(`
      const embedder = await createOnnxEmbedder({ model: ${JSON.stringify(model)} })
      console.log(String(await embedder.embed(['cat'], 'query')))`)
    const success = { code: 0, stdout: `${CAT}\n`, stderr: '' }
    expect(await Promise.all([run(hub.env), run(hub.env)])).toEqual([success, success])
    // The slower process may find a file in place, and leave a note that it verified it.
    const left = readdirSync(hub.folder).filter((name) => !name.endsWith('.verified'))
    expect(left.sort()).toEqual(['model.onnx', 'tokenizer.json'])
    expect(readFileSync(join(hub.folder, 'model.onnx'))).toEqual(weights)
  })

  it('says where to put the files when there is no network, and then uses them', async () => {
    const hub = await startHub()
    hub.close()
    const embedder = await createOnnxEmbedder({ model })
    const error = await vectorOf(embedder, 'cat').catch((thrown) => thrown)
    expect(error.code).toBe('model_unavailable')
    expect(error.message).toContain('ECONNREFUSED')
    for (const name of Object.keys(TINY_FILES)) {
      expect(error.message).toContain(`${hub.env.HF_ENDPOINT}example/tiny/resolve/r1/${name}`)
      expect(error.message).toContain(`as ${join(hub.folder, name)}`)
    }
    writeFiles(hub.folder, TINY_FILES)
    expect(await vectorOf(embedder, 'cat')).toEqual(CAT)
  })
})

describe('a Hugging Face id', () => {
  it('is fetched once, at the revision that it names', async () => {
    const hub = await startHub()
    expect(await vectorOf(await createOnnxEmbedder({ model: 'example/tiny@r1' }), 'cat')).toEqual(
      CAT,
    )
    expect(hub.requests).toContain('/example/tiny/resolve/r1/onnx/model.onnx')
    hub.close()
    expect(await vectorOf(await createOnnxEmbedder({ model: 'example/tiny@r1' }), 'cat')).toEqual(
      CAT,
    )
  })

  it('is fetched again after a download that was cut short', async () => {
    const hub = await startHub()
    const sendWhole = hub.send
    hub.send = (response) => response.write(weights.subarray(0, 20), () => response.destroy())
    await expect(createOnnxEmbedder({ model: 'example/tiny' })).rejects.toThrow('terminated')
    hub.send = sendWhole
    expect(await vectorOf(await createOnnxEmbedder({ model: 'example/tiny' }), 'cat')).toEqual(CAT)
  })

  it('says so if there is no such model, and is not taken from a missing manifest’s path', async () => {
    const hub = await startHub()
    await expect(createOnnxEmbedder({ model: 'models/mine.json' })).rejects.toThrow(
      'Cannot read the model',
    )
    expect(hub.requests).toEqual([])
    await expect(createOnnxEmbedder({ model: 'example/absent' })).rejects.toThrow('not a path here')
  })
})
