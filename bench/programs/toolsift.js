import { createOnnxEmbedder, createToolSearch, publishCatalog } from '../../dist/index.js'

export async function openModel() {
  const model = await createOnnxEmbedder({ threads: 1 })
  return { ...model, embed: (texts, kind = 'document') => model.embed(texts, kind) }
}

export async function open({ catalog, folder, encoder, published, limit, ...given }) {
  const embed = (texts, kind) => (kind === 'query' ? given.embedQueries : given.embedTools)(texts)
  const parts = { store: folder, model: { ...given.model, embed } }
  const search = await createToolSearch({ ...parts, encoder, ...(!published && { catalog }) })
  return {
    async search(query, filter) {
      const { tools, degraded = [] } = await search.search({ query, limit, filter })
      if (degraded.some((reason) => reason !== 'query_cut')) throw new Error(`${degraded}`)
      return tools.map(({ originalName }) => originalName)
    },
    /** The catalog's own snapshot is stored already. This adds the one that deployments follow. */
    save: () => publishCatalog({ ...parts, catalog }).then(() => {}),
  }
}
