import { join } from 'node:path'
import { jsonSchema } from 'ai'
import { createToolIndex, fileCache } from 'toolpick'

export { openModel } from './model.js'

export async function open({ folder, restore, limit, readTools, embedTools, embedQueries }) {
  const tools = Object.fromEntries(
    readTools().map(({ name, description, inputSchema }) => [
      name,
      { description, inputSchema: jsonSchema(inputSchema) },
    ]),
  )
  const file = fileCache(join(folder, 'toolpick.json'))
  let embed = restore ? () => Promise.reject(new Error('toolpick ignored its cache.')) : embedTools
  let unsaved
  let queriesEmbedded = 0

  const index = createToolIndex(tools, {
    embeddingModel: {
      specificationVersion: 'v3',
      provider: 'local',
      modelId: 'minilm',
      maxEmbeddingsPerCall: Number.POSITIVE_INFINITY,
      async doEmbed({ values }) {
        const embeddings = (await embed(values)).map((vector) => Array.from(vector))
        return { embeddings, warnings: [] }
      },
    },
    // Writing the cache waits for `save`, so that it counts against no first answer.
    embeddingCache: {
      load: async () => (restore ? file.load() : null),
      async save(embeddings) {
        unsaved = embeddings
      },
    },
  })
  await index.warmUp()

  // When its semantic half fails, toolpick answers from keywords in silence. So a search
  // counts only if the model gave it a vector.
  embed = async (texts) => {
    const vectors = await embedQueries(texts)
    queriesEmbedded++
    return vectors
  }

  return {
    async search(query) {
      const before = queriesEmbedded
      const names = await index.select(query, { maxTools: limit, adaptive: false })
      if (queriesEmbedded === before) throw new Error('toolpick fell back to keywords.')
      return names
    },
    save: () => file.save(unsaved),
  }
}
