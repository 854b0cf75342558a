import { locateModel } from '../../src/embedding/locate-model.js'
import { readModelFile } from '../../src/embedding/model-files.js'
import { openTokenTable } from '../../src/library/encoder.js'
import { withParts } from '../../src/library/parts.js'

/** Downloads the model and derives its token table once, before the workers start. */
export default async function fetchModel() {
  const located = await locateModel()
  await readModelFile(located, located.manifest.model)
  await readModelFile(located, located.manifest.tokenizer)
  await withParts({}, (parts) => openTokenTable({}, parts))
}
