import { createToolSearch, type ToolSearch } from '../library/tool-search.js'
import type { SharedOptions } from './options.js'
import { reportWarnings } from './output.js'
import { showProgress } from './progress.js'

/** The search that the shared options describe. */
export async function openSearch({
  catalog,
  store,
  model,
  scopes,
}: SharedOptions): Promise<ToolSearch> {
  const search = await createToolSearch({ catalog, store, model, scopes, onProgress: showProgress })
  reportWarnings(search.loaded?.warnings)
  return search
}
