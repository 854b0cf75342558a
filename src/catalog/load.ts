import type { Bytes } from '../common/bytes.js'
import { checkShape } from '../common/json.js'
import { nameTool } from '../tool/name.js'
import type { ToolInput } from '../tool/tool.js'
import { type Catalog, type PlacedTool, uniqueTools } from './catalog.js'
import { readLocal } from './local.js'
import type { CatalogOptions } from './options.js'
import { planCatalog } from './plan.js'
import { readTool } from './read-tool.js'

export type { CatalogOptions }

/**
 * Reads, checks and names every tool. A fault of the user's own fails the whole catalog; one of a
 * live source does not.
 *
 * @param remembered The `remembered` of the catalog before this one.
 */
export async function loadCatalog(options: CatalogOptions, remembered?: Bytes): Promise<Catalog> {
  const { paths, config } = await planCatalog(options)
  const local = await readLocal(paths, config)
  const own = [...toolsFromCode(options.tools ?? []), ...local.tools]
  const catalog: Catalog = {
    ...uniqueTools(own),
    profiles: config.profiles,
    warnings: [...config.warnings, ...local.warnings],
    configured: options.config !== undefined,
    sources: [],
    files: local.files,
    baseUrls: local.baseUrls,
  }
  if (config.sources.length + config.overlays.length === 0) return catalog
  const { applyConfig } = await import('./apply-config.js')
  return applyConfig(catalog, config, options, remembered)
}

function toolsFromCode(tools: readonly ToolInput[]): PlacedTool[] {
  return tools.flatMap((input, i) => {
    const place = () => `tools[${i}]`
    const tool = readTool(input, place)
    checkShape(tool, place(), 'invalid_catalog')
    return tool ? [{ tool: nameTool(tool), place }] : []
  })
}
