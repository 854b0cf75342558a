import { writeFile } from 'atomically'
import pMap from 'p-map'
import type { CatalogOptions } from '../catalog/catalog.js'
import { readConfig } from '../catalog/config/read.js'
import { isLive, type Source } from '../catalog/config/schema.js'
import { pulledFileOf, pulledTextOf, readPulled } from '../catalog/listings.js'
import { findRename } from '../catalog/name-guards.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { listSource } from './list.js'
import { SOURCES_AT_ONCE } from './sources.js'

export interface PullOptions extends Pick<CatalogOptions, 'accept' | 'variables' | 'signal'> {
  config: string
  /** The sources to pull. Default: every live one. */
  only?: readonly string[]
}

export type Pulled =
  | { name: string; state: 'up'; tools: number; file: string }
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
      const before = await readPulled(source, config).catch(() => undefined)
      const problem = before && !options.accept && findRename(source, config, before, listing)
      if (problem) return { name, state: 'down', problem }
      const file = pulledFileOf(source, config)!
      await writeFile(file, pulledTextOf(source, listing))
      return { name, state: 'up', tools: listing.tools.length, file }
    } catch (error) {
      return { name, state: 'down', problem: messageOf(error) }
    }
  }
  const wanted = live.filter(({ name }) => only.length === 0 || only.includes(name))
  return pMap(wanted, pull, { concurrency: SOURCES_AT_ONCE })
}
