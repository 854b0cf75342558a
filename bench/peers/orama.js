import { join } from 'node:path'
import { create, insertMultiple, search } from '@orama/orama'
import { persistToFile, restoreFromFile } from '@orama/plugin-data-persistence/server'
import { parametersOf, textOf } from './model.js'

export { openModel } from './model.js'

/** The plugin's default. None of its other formats restores more quickly. */
const FORMAT = 'binary'

export async function open({ folder, restore, limit, readTools, embedTools, embedQueries }) {
  const file = join(folder, 'orama.msp')
  const db = restore ? await restoreFromFile(FORMAT, file) : await build(readTools(), embedTools)
  return {
    async search(term) {
      const [value] = await embedQueries([term])
      const vector = { value, property: 'embedding' }
      // At the default similarity of 0.8, MiniLM's vectors would almost never count.
      const { hits } = await search(db, { mode: 'hybrid', term, vector, similarity: 0, limit })
      return hits.map(({ document }) => document.name)
    },
    save: () => persistToFile(db, FORMAT, file).then(() => {}),
  }
}

async function build(tools, embedTools) {
  const vectors = await embedTools(tools.map(textOf))
  const embedding = `vector[${vectors[0].length}]`
  const db = create({
    schema: { name: 'string', description: 'string', parameters: 'string', embedding },
  })
  await insertMultiple(
    db,
    tools.map((tool, i) => ({
      name: tool.name,
      description: tool.description,
      parameters: parametersOf(tool),
      embedding: Array.from(vectors[i]),
    })),
  )
  return db
}
