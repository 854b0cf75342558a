import { existsSync } from 'node:fs'
import { readFile, stat } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { digest } from '../common/hash.js'
import type { JsonObject } from '../common/json.js'
import { validate } from '../common/validate.js'
import { DEFAULT_MODEL, type Manifest, type ModelManifest, manifestSchema } from './manifest.js'

export interface LocatedModel {
  manifest: Manifest
  /** Where the manifest's files are, or will be once downloaded. */
  folder: string
}

const MODEL_FILES = [
  'onnx/model_quantized.onnx',
  'onnx/model.onnx',
  'model_quantized.onnx',
  'model.onnx',
]

/** Finds a model from a manifest, the path of one, or a folder laid out as on Hugging Face. */
export async function locateModel(model?: string | ModelManifest): Promise<LocatedModel> {
  if (model === undefined) return place(DEFAULT_MODEL, '.')
  if (typeof model !== 'string')
    return place(validate(manifestSchema, model, 'invalid_model', 'model'), '.')
  try {
    const isFolder = (await stat(model)).isDirectory()
    const content = isFolder ? await describeFolder(model) : await readJson(model)
    return place(
      validate(manifestSchema, content, 'invalid_model', model),
      isFolder ? model : dirname(model),
    )
  } catch (cause) {
    if (cause instanceof ToolsiftError) throw cause
    throw new ToolsiftError(
      'invalid_model',
      `Cannot read the model at ${model}: ${messageOf(cause)}`,
      { cause },
    )
  }
}

/** The per-user cache folder. */
export function userCacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'toolsift')
}

function place(manifest: Manifest, localFolder: string): LocatedModel {
  const { repository, revision = '' } = manifest
  if (!repository) return { manifest, folder: localFolder }
  const cache = process.env.TOOLSIFT_MODEL_DIR || join(userCacheFolder(), 'models')
  return { manifest, folder: join(cache, repository, revision) }
}

/** Reads pooling and prefixes from the files that sentence-transformers saves, where they exist. */
async function describeFolder(folder: string): Promise<unknown> {
  const modelPath = MODEL_FILES.find((path) => existsSync(join(folder, path)))
  if (!modelPath) throw new Error(`it holds none of ${MODEL_FILES.join(', ')}`)
  const pin = async (path: string) => ({
    path,
    sha256: await digest(await readFile(join(folder, path))),
  })
  const settings = (path: string) =>
    existsSync(join(folder, path)) ? readJson(join(folder, path)) : undefined
  const prompts = (await settings('config_sentence_transformers.json'))?.prompts
  return {
    model: await pin(modelPath),
    tokenizer: await pin('tokenizer.json'),
    pooling: poolingOf(await settings('1_Pooling/config.json')),
    queryPrefix: prompts?.query,
    documentPrefix: prompts?.document ?? prompts?.passage,
  }
}

/** The settings name a mode, or have a flag for each. Guessing at another would give poor vectors. */
function poolingOf(settings: JsonObject = {}): Manifest['pooling'] {
  const flags = Object.keys(settings).filter((key) => key.startsWith('pooling_') && settings[key])
  const mode = String(settings.pooling_mode ?? flags)
  if (['cls', 'pooling_mode_cls_token'].includes(mode)) return 'cls'
  if (['', 'mean', 'pooling_mode_mean_tokens'].includes(mode)) return 'mean'
  throw new Error(`it pools by ${mode}, and only mean and CLS pooling are supported`)
}

async function readJson(path: string) {
  const text = new TextDecoder().decode(await readFile(path))
  try {
    return JSON.parse(text)
  } catch (cause) {
    throw new ToolsiftError('invalid_model', `${path} is not JSON: ${messageOf(cause)}`, { cause })
  }
}
