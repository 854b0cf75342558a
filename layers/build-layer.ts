import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { MODEL_PACKAGE, PHRASEBOOK_FILE } from '../src/aws/settings.js'
import { locateModel, packagePath } from '../src/embedding/model.js'
import { readModelFile } from '../src/embedding/model-files.js'

export interface LayerOptions {
  /** Default: `x64`. */
  architecture?: 'x64' | 'arm64'
  /** The path of a manifest or of a model's folder, or a Hugging Face id. Default: toolsift's own. */
  model?: string
}

/**
 * Writes a Lambda layer into an empty folder: the ONNX runtime for Linux on one architecture, and
 * the model. The npm package carries every platform's binary, so this runs anywhere without Docker,
 * and the same inputs give the same bytes.
 */
export async function buildLayer(
  folder: string,
  { architecture = 'x64', model }: LayerOptions = {},
): Promise<void> {
  async function add(path: string, content: Uint8Array | string): Promise<void> {
    const target = join(folder, 'nodejs/node_modules', path)
    await mkdir(dirname(target), { recursive: true })
    await writeFile(target, content)
  }

  for (const [name, { root, files }] of Object.entries(await runtimePackages(architecture))) {
    for (const file of files) await add(join(name, file), await readFile(join(root, file)))
    // The npm packages name their licence, and do not carry its text.
    await add(join(name, 'LICENSE'), await readFile(packagePath('layers/onnxruntime-LICENSE')))
  }

  const located = await locateModel(model)
  // With no repository, a function never tries to download.
  const { repository, revision, tokenTable, ...manifest } = located.manifest
  await add(`${MODEL_PACKAGE}/manifest.json`, JSON.stringify(manifest))
  for (const file of [manifest.model, manifest.tokenizer]) {
    await add(`${MODEL_PACKAGE}/${file.path}`, await readModelFile(located, file))
  }
  const card = located.isPackaged ? packagePath('models') : located.folder
  const notices = (await readdir(card)).filter((name) =>
    /^(licen[cs]e|notice|readme)(\.\w+)?$/i.test(name),
  )
  for (const name of notices)
    await add(`${MODEL_PACKAGE}/${name}`, await readFile(join(card, name)))
  if (repository && notices.length === 0) {
    const notice = `This model is ${repository}, at revision ${revision}. Its licence is at https://huggingface.co/${repository}.\n`
    await add(`${MODEL_PACKAGE}/NOTICE`, notice)
  }
}

/** Only the builder borrows, so the phrasebook goes beside its code and not in the shared layer. */
export async function addPhrasebook(builderFolder: string, { model }: LayerOptions): Promise<void> {
  const located = await locateModel(model)
  const { phrasebook } = located.manifest
  if (phrasebook)
    await writeFile(join(builderFolder, PHRASEBOOK_FILE), await readModelFile(located, phrasebook))
}

async function runtimePackages(architecture: string) {
  const nodeEntry = createRequire(import.meta.url).resolve('onnxruntime-node')
  const node = join(nodeEntry, '../..')
  const common = join(createRequire(nodeEntry).resolve('onnxruntime-common'), '../../..')
  const scriptsIn = async (root: string, folder: string) =>
    (await readdir(join(root, folder)))
      .filter((name) => /\.(js|json)$/.test(name))
      .map((name) => join(folder, name))
  // Named one by one, since the package's install script may have put CUDA libraries beside them.
  const binaries = ['libonnxruntime.so.1', 'onnxruntime_binding.node'].map(
    (name) => `bin/napi-v6/linux/${architecture}/${name}`,
  )
  return {
    'onnxruntime-node': {
      root: node,
      files: ['package.json', ...(await scriptsIn(node, 'dist')), ...binaries],
    },
    'onnxruntime-common': {
      root: common,
      files: ['package.json', ...(await scriptsIn(common, 'dist/cjs'))],
    },
  }
}
