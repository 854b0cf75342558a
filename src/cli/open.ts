import type { PartOptions } from '../library/parts.js'
import { createToolSearch, type ToolSearch } from '../library/tool-search.js'
import { catalogOptionsOf } from './catalog-options.js'
import { openStore } from './open-store.js'
import type { SearchFlags, StoreFlags } from './options.js'
import { reportWarnings } from './output.js'
import { showProgress } from './progress.js'

export async function partOptionsOf(flags: StoreFlags): Promise<PartOptions> {
  return { store: await openStore(flags), model: flags.model, onProgress: showProgress }
}

/** The search that the flags describe. */
export async function openSearch(flags: SearchFlags, more: PartOptions = {}): Promise<ToolSearch> {
  const search = await createToolSearch({
    ...catalogOptionsOf(flags),
    ...(await partOptionsOf(flags)),
    scopes: flags.scopes,
    encoder: flags.encoder,
    ...more,
  })
  reportWarnings(search.report?.warnings)
  return search
}
