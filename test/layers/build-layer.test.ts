import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { FileSystem } from 'aws-cdk-lib'
import { describe, expect, it } from 'vitest'
import { buildLayer } from '../../layers/build-layer.js'
import { createOnnxEmbedder } from '../../src/index.js'
import { filesIn } from '../deploy/folder.js'
import { folderWith } from '../support/files.js'
import { model } from '../support/search.js'

async function layer(options?) {
  const folder = folderWith()
  await buildLayer(folder, options)
  return folder
}

describe('the layer', () => {
  it('is the same each time that it is built', async () => {
    expect(FileSystem.fingerprint(await layer())).toBe(FileSystem.fingerprint(await layer()))
  })

  it.each([
    ['x64', undefined, 0x3e],
    ['arm64', 'arm64', 0xb7],
  ])('holds Linux binaries for %s and no others', async (_, architecture, elfMachine) => {
    const binaries = filesIn(await layer({ architecture })).filter((it) => it.includes('napi-v'))
    expect(binaries.map((path) => readFileSync(path).readUInt16LE(18))).toEqual([
      elfMachine,
      elfMachine,
    ])
  })

  it('holds the runtime’s licence', async () => {
    const path = join(await layer(), 'nodejs/node_modules/onnxruntime-node/LICENSE')
    expect(readFileSync(path, 'utf8')).toMatch(/Microsoft.*Permission is hereby granted/s)
  })

  it('holds the model’s licence, and no phrasebook', async () => {
    const files = filesIn(await layer()).filter((path) => path.includes('toolsift-model'))
    expect(files.map((path) => basename(path)).sort()).toEqual([
      'LICENSE',
      'README.md',
      'manifest.json',
      'model.onnx',
      'tokenizer.json',
    ])
  })

  it('holds the model under the id that a laptop gives it, with nowhere to download from', async () => {
    const manifest = join(await layer(), 'nodejs/node_modules/toolsift-model/manifest.json')
    const fromLayer = await createOnnxEmbedder({ model: manifest })
    expect(fromLayer.id).toBe(model.id)
    expect(await fromLayer.embed(['refund'], 'query')).toEqual(
      await model.embed(['refund'], 'query'),
    )
    expect(readFileSync(manifest, 'utf8')).not.toContain('repository')
    await fromLayer.close()
  })
})
