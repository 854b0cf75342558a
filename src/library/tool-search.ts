import type { AccessHooks } from '../access/caller.js'
import type { CatalogOptions } from '../catalog/load.js'
import { ToolsiftError } from '../common/errors.js'
import { followSnapshot } from '../search/follow-snapshot.js'
import { createSearchService, type LocalService } from '../search/service.js'
import type { BuildReport } from '../snapshot/report.js'
import { followRecord } from '../state/follow-record.js'
import { followProfiles } from '../state/profiles.js'
import { type EncoderOptions, openEncoder } from './encoder.js'
import { namesCatalog, openOwnCatalog } from './own-catalog.js'
import { openParts, type PartOptions } from './parts.js'

export interface ToolSearchOptions
  extends CatalogOptions,
    PartOptions,
    EncoderOptions,
    AccessHooks {
  /** The scopes of a call that names no caller. Default: none. */
  scopes?: readonly string[]
}

export interface ToolSearch extends LocalService {
  /** What the last good load of the catalog did. Undefined when following a store. */
  readonly report: BuildReport | undefined
  /** Reads the catalog again. If that fails, it throws, and the last good one keeps serving. */
  reload(): Promise<BuildReport>
  /** Frees the model. */
  close(): Promise<void>
}

/**
 * Tool search in this process. Given a catalog, config, sources or tools, it indexes them, embedding
 * only what the store has not seen. Given none, it follows what `toolsift build` publishes to the store.
 *
 * @example
 * const search = await createToolSearch({ catalog: './tools' })
 * const { tools } = await search.search({ query: 'refund the last invoice' })
 */
export async function createToolSearch(options: ToolSearchOptions = {}): Promise<ToolSearch> {
  const { scopes = [], canAccess, providers } = options
  const parts = await openParts(options)
  const { store, embedder } = parts
  const own = namesCatalog(options) ? await openOwnCatalog(options, parts) : undefined
  const follower = followRecord(store, { optional: own !== undefined })

  return {
    ...createSearchService({
      served: own?.served ?? followSnapshot(follower, embedder.id),
      storedProfiles: followProfiles(follower),
      encoder: await openEncoder(options, parts),
      feedbackStore: parts.feedbackStore,
      defaultCaller: { scopes },
      canAccess,
      providers,
    }),
    get report() {
      return own?.served().report
    },
    async reload() {
      if (own) return own.reload()
      throw new ToolsiftError(
        'invalid_request',
        'There is no catalog to reload: this search follows the store.',
      )
    },
    close: parts.close,
  }
}
