import { withResources } from '../../src/build/resources.js'
import { locateModel } from '../../src/embedding/model.js'
import { readModelFile } from '../../src/embedding/model-files.js'

/** Downloads the model and derives its token table once, before the workers start. */
export default async function fetchModel() {
  const located = await locateModel()
  await readModelFile(located, located.manifest.model)
  await readModelFile(located, located.manifest.tokenizer)
  await withResources({}, (resources) => resources.tokenTable())
}
