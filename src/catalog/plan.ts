import { ToolsiftError } from '../common/errors.js'
import type { Config, Source } from './config/config.js'
import { type CatalogOptions, isUrl } from './options.js'

/** What the options ask for: local paths, and a config in which each URL is one more source. */
export async function planCatalog(
  options: CatalogOptions,
): Promise<{ paths: string[]; config: Config }> {
  const entries = [...new Set([options.catalog ?? []].flat())]
  const config: Config =
    options.config === undefined && options.sources === undefined
      ? { sources: [], overlays: [], profiles: new Map(), warnings: [] }
      : await (await import('./config/read.js')).readConfig(options)
  config.sources.push(...entries.filter(isUrl).map(sourceAt))
  return { paths: entries.filter((entry) => !isUrl(entry)), config }
}

function sourceAt(url: string): Source {
  if (!URL.canParse(url)) {
    throw new ToolsiftError(
      'invalid_catalog',
      'A catalog starts as a URL does, but is not a valid one.',
    )
  }
  // The name is shown and stored, and a query may hold a key.
  const { origin, pathname } = new URL(url)
  return { name: origin + pathname, url, folder: '.', unnamed: true }
}
