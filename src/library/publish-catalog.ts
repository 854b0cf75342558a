import { type BuildReport, type PublishOptions, publish } from '../build/publish.js'
import { type CatalogOptions, loadCatalog } from '../catalog/load.js'
import { openParts, type PartOptions } from './parts.js'

export interface PublishCatalogOptions
  extends CatalogOptions,
    PartOptions,
    Pick<PublishOptions, 'allowEmpty' | 'signal'> {}

/** What `toolsift build` does: makes a catalog the one that the store's followers serve. */
export async function publishCatalog(options: PublishCatalogOptions): Promise<BuildReport> {
  const parts = await openParts(options)
  try {
    return await publish({ ...options, ...parts, readCatalog: () => loadCatalog(options) })
  } finally {
    await parts.close()
  }
}
