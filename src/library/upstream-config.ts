import { type Catalog, uniqueTools } from '../catalog/catalog.js'
import type { Config, Source } from '../catalog/config/config.js'
import { readLocal } from '../catalog/local.js'
import type { CatalogOptions } from '../catalog/options.js'
import { planCatalog } from '../catalog/plan.js'

/** One reading of a config and its files. No live source has been asked. */
export interface LocalConfig {
  config: Config
  /** The enabled sources, by name. */
  sources: Map<string, Source>
  /** The files' tools, before overlays. */
  own: Catalog
}

export async function readLocalConfig({
  config: given,
  sources,
}: Pick<CatalogOptions, 'config' | 'sources'>): Promise<LocalConfig> {
  const { config } = await planCatalog({ config: given, sources })
  const { tools, baseUrls, warnings } = await readLocal([], config)
  const enabled = config.sources.filter(({ disabled }) => !disabled)
  return {
    config,
    sources: new Map(enabled.map((source) => [source.name, source])),
    own: {
      ...uniqueTools(tools),
      profiles: config.profiles,
      warnings: [...config.warnings, ...warnings],
      configured: true,
      sources: [],
      baseUrls,
    },
  }
}

/** The sources that have gone, or are reached in another way. New scopes do not restart a server. */
export function movedSources(before: LocalConfig, after: LocalConfig): string[] {
  const wayTo = (source?: Source) => JSON.stringify({ ...source, scopes: undefined })
  return [...before.sources.keys()].filter(
    (name) => wayTo(before.sources.get(name)) !== wayTo(after.sources.get(name)),
  )
}
