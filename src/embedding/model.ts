import { existsSync } from 'node:fs'
import { readFile, stat } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import * as z from 'zod'
import packaged from '../../models/default/manifest.json' with { type: 'json' }
import { messageOf, ToolsiftError } from '../common/errors.js'
import { digest, textId } from '../common/hash.js'
import type { JsonObject } from '../common/json.js'
import type { OnProgress } from '../common/reporting.js'
import { validate } from '../common/validate.js'
import { downloadFile, hubUrl } from './model-files.js'

const modelFile = z.strictObject({
  path: z.string().regex(/^(?!\/)(?!.*\.\.)[\w./-]+$/, 'must be a path inside the model’s folder'),
  sha256: z.string().regex(/^[0-9a-f]{64}$/, 'must be 64 lower-case hex digits'),
})

const manifestSchema = z
  .strictObject({
    /** On Hugging Face. Without it, the files lie beside the manifest. */
    repository: z
      .string()
      .regex(/^\w[\w.-]*\/\w[\w.-]*$/, 'must be owner/name')
      .optional(),
    revision: z
      .string()
      .regex(/^\w[\w.-]*$/, 'must be a commit, tag or branch')
      .optional(),
    model: modelFile,
    tokenizer: modelFile,
    /** The id of a model whose vectors this one's can be compared with. Default: its own. */
    space: z.string().optional(),
    /** A table that was trained with the model. Default: one is derived on first use. */
    tokenTable: modelFile.optional(),
    /** The phrasebook as this model embeds it. Only toolsift's own model has one. */
    phrasebook: modelFile.optional(),
    /** Ignored when the model's output is already pooled. */
    pooling: z.enum(['mean', 'cls']).default('mean'),
    maxTokens: z.int().min(8).default(128),
    queryPrefix: z.string().default(''),
    documentPrefix: z.string().default(''),
  })
  .refine((manifest) => !manifest.repository || manifest.revision, 'a repository needs a revision')

/** Pins an ONNX model and says how to use it. */
export type ModelManifest = z.input<typeof manifestSchema>
export type Manifest = z.output<typeof manifestSchema>
export type ModelFile = z.output<typeof modelFile>

/** The id that a store keeps this model's snapshots and feedback under. */
export function modelId(manifest: Manifest): string {
  return manifest.space ?? weightsId(manifest)
}

/** Covers all that shapes a vector, and not where the files came from. */
export function weightsId(manifest: Manifest): string {
  const { model, tokenizer, pooling, maxTokens, queryPrefix, documentPrefix } = manifest
  const recipe = [model.sha256, tokenizer.sha256, pooling, maxTokens, queryPrefix, documentPrefix]
  if (manifest.phrasebook) recipe.push(manifest.phrasebook.sha256)
  return `onnx-${textId(JSON.stringify(recipe)).slice(0, 12)}`
}

export interface LocatedModel {
  manifest: Manifest
  /** Where the manifest's files are, or will be once downloaded. */
  folder: string
  /** The files came with toolsift, so the package manager has already checked them. */
  isPackaged?: boolean
}

const MODEL_FILES = [
  'onnx/model_quantized.onnx',
  'onnx/model.onnx',
  'model_quantized.onnx',
  'model.onnx',
]

const POOLING_FILE = '1_Pooling/config.json'
const PROMPTS_FILE = 'config_sentence_transformers.json'
/** `owner/name` or `owner/name@revision`. A missing `models/mine.json` is a wrong path, not an id. */
const HUB_ID = /^(?!.*\.(?:json|onnx)$)(\w[\w.-]*\/\w[\w.-]*)(?:@(\w[\w.-]*))?$/

/** Finds a model from a manifest, the path of one, a Hugging Face id, or a folder laid out as there. */
export async function locateModel(
  model?: string | ModelManifest,
  onProgress?: OnProgress,
): Promise<LocatedModel> {
  if (model === undefined) return packagedModel()
  if (typeof model !== 'string')
    return place(validate(manifestSchema, model, 'invalid_model', 'model'), '.')
  const [, repository, revision = 'main'] = (!existsSync(model) && HUB_ID.exec(model)) || []
  if (repository) return locateModel(await fetchFromHub(repository, revision, onProgress))
  try {
    const isFolder = (await stat(model)).isDirectory()
    const inside = join(model, 'manifest.json')
    if (isFolder && existsSync(inside) && (await readJson(inside)).tokenizer)
      return await locateModel(inside)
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

function packagedModel(): LocatedModel {
  try {
    const manifest = { pooling: 'mean' as const, queryPrefix: '', documentPrefix: '', ...packaged }
    return { manifest, folder: packagePath('models/default'), isPackaged: true }
  } catch (cause) {
    const message =
      'Cannot find toolsift’s package, which holds the model. In a bundled program, ship its models/default folder, and give the manifest.json there as `model`.'
    throw new ToolsiftError('model_unavailable', message, { cause })
  }
}

function cacheFolderOf(repository: string, revision: string): string {
  return join(
    process.env.TOOLSIFT_MODEL_DIR || join(userCacheFolder(), 'models'),
    repository,
    revision,
  )
}

/** Downloads a model once, and returns its folder. The weights come last, so they mark a whole copy. */
async function fetchFromHub(
  repository: string,
  revision: string,
  onProgress?: OnProgress,
): Promise<string> {
  const folder = cacheFolderOf(repository, revision)
  if (MODEL_FILES.some((path) => existsSync(join(folder, path)))) return folder
  async function save(path: string): Promise<boolean> {
    const bytes = await downloadFile(hubUrl({ repository, revision }, path), path, onProgress)
    if (bytes) await (await import('atomically')).writeFile(join(folder, path), bytes)
    return bytes !== undefined
  }
  try {
    if (!(await save('tokenizer.json'))) throw new Error('it has no tokenizer.json')
    for (const path of [POOLING_FILE, PROMPTS_FILE]) await save(path)
    for (const path of MODEL_FILES) if (await save(path)) return folder
    throw new Error(`it has none of ${MODEL_FILES.join(', ')}`)
  } catch (cause) {
    const message = `${repository} is not a path here, and cannot be fetched from Hugging Face: ${messageOf(cause)}.`
    throw new ToolsiftError('invalid_model', message, { cause })
  }
}

function place(manifest: Manifest, localFolder: string): LocatedModel {
  const { repository, revision = '' } = manifest
  if (!repository) return { manifest, folder: localFolder }
  return { manifest, folder: cacheFolderOf(repository, revision) }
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
  const prompts = (await settings(PROMPTS_FILE))?.prompts
  return {
    model: await pin(modelPath),
    tokenizer: await pin('tokenizer.json'),
    pooling: poolingOf(await settings(POOLING_FILE)),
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

/** A path in toolsift's own package, in a checkout or in another project's node_modules. */
export function packagePath(path: string): string {
  return join(createRequire(import.meta.url).resolve('toolsift/package.json'), '..', path)
}
