import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { isLive } from './config/config.js'
import { pulledFileOf } from './live/pulled.js'
import { pathOf, readLocal } from './local.js'
import { type CatalogOptions, isUrl } from './options.js'
import { planCatalog } from './plan.js'

/** The absolute path of every local file that a load reads: config, catalog, `$ref`ed and pulled. */
export async function filesOfCatalog(options: CatalogOptions): Promise<string[]> {
  const { paths, config } = await planCatalog(options)
  const { files } = await readLocal(paths, config)
  const pulled = config.sources.filter(isLive).map((source) => pulledFileOf(source, config))
  return absolute([config.file, ...files, ...pulled.filter((file) => file && existsSync(file))])
}

/** The files and folders whose changes call for a new load. While one is broken, those known. */
export async function watchedPaths(options: CatalogOptions): Promise<string[]> {
  const plan = await planCatalog(options).catch(() => undefined)
  const sources = plan?.config.sources.filter(({ path, disabled }) => path && !disabled) ?? []
  return absolute([
    typeof options.config === 'string' ? options.config : undefined,
    ...[options.catalog ?? []].flat().filter((entry) => !isUrl(entry)),
    ...sources.map(pathOf),
    ...(await filesOfCatalog(options).catch(() => [])),
  ])
}

function absolute(paths: readonly (string | undefined)[]): string[] {
  return [...new Set(paths.flatMap((path) => (path ? [resolve(path)] : [])))].sort()
}
