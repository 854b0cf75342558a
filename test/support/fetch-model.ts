import { locateModel } from '../../src/embedding/locate-model.js'
import { readModelFile } from '../../src/embedding/model-files.js'

/** Downloads the model once, before the workers start. */
export default async function fetchModel() {
  const located = await locateModel()
  await readModelFile(located, located.manifest.model)
  await readModelFile(located, located.manifest.tokenizer)
}
