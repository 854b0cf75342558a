import { readFile, stat } from 'node:fs/promises'
import { contentId } from '../common/hash.js'
import { LIMITS } from '../common/limits.js'
import { findCatalogFiles } from './files.js'
import type { CatalogOptions } from './options.js'

/** Each file of a catalog, with its source and the id of its content. */
export type Stamp = [path: string, source: string | undefined, content: string][]

/**
 * Identifies a catalog without parsing it. Undefined unless it is local files alone, all readable;
 * loading it then says what is wrong.
 */
export async function stampOf({
  catalog = [],
  config,
  tools,
  sources,
}: CatalogOptions): Promise<Stamp | undefined> {
  if (config !== undefined || tools || sources) return undefined
  const stamp: Stamp = []
  try {
    for (const entry of [catalog].flat()) {
      for (const { path, source } of await findCatalogFiles(entry)) {
        const file = await stat(path)
        // A pipe can be read only once.
        if (!file.isFile() || file.size > LIMITS.catalogFileBytes) return undefined
        stamp.push([path, source, await contentId(await readFile(path))])
      }
    }
    return stamp
  } catch {
    return undefined
  }
}
