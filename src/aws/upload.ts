import { loadCatalog } from '../catalog/load.js'
import { planCatalog } from '../catalog/plan.js'
import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { type CatalogPaths, inScratchFolder, packCatalog, unpackCatalog } from './archive.js'

/** Packs a catalog, and fails now on what it can tell that the builder would refuse. */
export async function packCheckedCatalog({ catalog, config }: CatalogPaths): Promise<Bytes> {
  if (!config && !catalog?.length) {
    throw new ToolsiftError(
      'invalid_catalog',
      'There is nothing to upload: give a catalog or a config.',
    )
  }
  const archive = await packCatalog({ catalog, config })
  await inScratchFolder((folder) => unpackCatalog(archive, folder))
  // Live sources are the builder's to call, with its own variables and network.
  const { sources } = (await planCatalog({ catalog, config })).config
  if (sources.every(({ path }) => path !== undefined)) await loadCatalog({ catalog, config })
  return archive
}
