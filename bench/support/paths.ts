import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { locateModel, userCacheFolder } from '../../src/embedding/model.js'
import { readModelFile } from '../../src/embedding/model-files.js'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const BIN = join(ROOT, 'dist/bin/toolsift.js')
/** Results, and vectors that are kept between runs. */
export const KEPT = join(userCacheFolder(), 'bench')
/** The model that the peers and the bare script use. */
export const MINILM = join(ROOT, 'models/all-MiniLM-L6-v2.json')

/** The folder of the pinned model, which is downloaded if it is missing. */
export async function modelFolder(): Promise<string> {
  const located = await locateModel(MINILM)
  await readModelFile(located, located.manifest.model)
  await readModelFile(located, located.manifest.tokenizer)
  return located.folder
}
