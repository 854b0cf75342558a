import { writeFile } from 'atomically'
import pMap from 'p-map'
import type { CatalogOptions } from '../catalog/catalog.js'
import { readConfig } from '../catalog/config/read.js'
import { isLive, type Source } from '../catalog/config/schema.js'
import { pulledFileOf, pulledTextOf, readPulled } from '../catalog/listings.js'
import { reviewListing } from '../catalog/name-guards.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { listSource } from './list.js'
import { SOURCES_AT_ONCE } from './sources.js'

export interface PullOptions extends Pick<CatalogOptions, 'accept' | 'variables' | 'signal'> {
  config: string
  /** The sources to pull. Default: every live one. */
  only?: readonly string[]
}

export type Pulled =
  | { name: string; state: 'up'; tools: number; file: string; warnings?: string[] }
  | { name: string; state: 'down'; problem: string }

/** Saves live sources' tools beside the config. A source that is down keeps the file that it has. */
export async function pullSources({ only = [], ...options }: PullOptions): Promise<Pulled[]> {
  const config = await readConfig(options)
  const live = config.sources.filter(isLive)
  const missing = only.find((wanted) => !live.some(({ name }) => name === wanted))
  if (missing !== undefined) {
    throw new ToolsiftError('not_found', `${options.config} has no live source "${missing}".`)
  }

  async function pull(source: Source): Promise<Pulled> {
    const { name } = source
    try {
      const listing = await listSource(source, options)
      // A broken file has nothing to compare with, and pulling is how to mend it.
      const before = await readPulled(source, config, { fromAnyAddress: true }).catch(
        () => undefined,
      )
      const { listing: reviewed, rename } = reviewListing(source, config, before, listing)
      const file = pulledFileOf(source, config)!
      if (rename && !options.accept) {
        // After a slow rename, the file holds the new name already.
        const held = rename.withoutSuspects(before!)
        if (held.tools.length < before!.tools.length)
          await writeFile(file, pulledTextOf(source, held))
        return { name, state: 'down', problem: rename.problem }
      }
      await writeFile(file, pulledTextOf(source, rename ? listing : reviewed))
      return { name, state: 'up', tools: listing.tools.length, file, warnings: listing.warnings }
    } catch (error) {
      return { name, state: 'down', problem: messageOf(error) }
    }
  }
  const wanted = live.filter(({ name }) => only.length === 0 || only.includes(name))
  return pMap(wanted, pull, { concurrency: SOURCES_AT_ONCE })
}
