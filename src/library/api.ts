import type { Hono } from 'hono'
import type { AccessHooks, Caller } from '../access/caller.js'
import { createAdmin } from '../admin/admin.js'
import { onceItSucceeds } from '../common/once.js'
import type { Embedder } from '../embedding/embedder.js'
import { type AppOptions, createApp } from '../http/app.js'
import { localOnly, withCredentials } from '../http/authenticate.js'
import type { AppEnv } from '../http/context.js'
import type { JwtOptions } from '../http/jwt.js'
import { createKeyChecker } from '../http/keys.js'
import { followSnapshot } from '../search/follow-snapshot.js'
import { createQueryEncoder, type QueryEncoder } from '../search/query-encoder.js'
import type { Served } from '../search/served.js'
import { createSearchService } from '../search/service.js'
import { sharedVectorsIn } from '../search/shared-vectors.js'
import type { Snapshot } from '../snapshot/open.js'
import { followRecord } from '../state/follow-record.js'
import { followProfiles } from '../state/profiles.js'
import type { Store } from '../store/store.js'

export interface ApiOptions
  extends AccessHooks,
    Pick<AppOptions, 'onRequest' | 'logQueries' | 'onError'> {
  store: Store
  /** The model whose snapshots are served. */
  embedder: Embedder
  /** Stands in for the model on queries. Default: the model itself, behind a cache. */
  encoder?: QueryEncoder
  /** Also accepts tokens from this issuer. */
  jwt?: JwtOptions
  /**
   * Caches query vectors in the store too. A query that this instance has not seen then costs one
   * or two store commands a sentence, so it pays only with a slow model. Default: false.
   */
  storeCache?: boolean
  /** Answers from a catalog that this process builds. Default: the store's published snapshot. */
  served?: () => Served
  /** Serves programs on this machine with no key, holding these scopes. Only for a server bound to loopback. */
  keyless?: Pick<Caller, 'scopes'>
  /** The clock. Default: `Date.now`. */
  now?: () => number
}

export type Api = Hono<AppEnv> & {
  /** Loads the snapshot, the keys and the model side by side. It never fails: a request reports that. */
  warmUp(): Promise<void>
}

/** The whole service over a store: search, MCP, keys, profiles and administration. Web-standard APIs only. */
export function createApi(options: ApiOptions): Api {
  const {
    store,
    embedder,
    jwt,
    keyless,
    now,
    canAccess,
    providers,
    onError = console.error,
  } = options
  const ownCatalog = options.served
  const follower = followRecord(store, { optional: ownCatalog !== undefined, now })
  const served = ownCatalog ?? followSnapshot(follower, embedder.id)
  const storedProfiles = followProfiles(follower)
  const keys = createKeyChecker(follower)
  const encoder =
    options.encoder ??
    createQueryEncoder(embedder, {
      shared: options.storeCache ? sharedVectorsIn(store) : undefined,
      now,
    })

  const search = createSearchService({
    served,
    encoder,
    storedProfiles,
    feedbackStore: store,
    canAccess,
    providers,
    onModelError: onError,
  })
  const lint = async (snapshot: Snapshot) =>
    (await import('./lint-snapshot.js')).lintSnapshot(snapshot)
  const openMcp = onceItSucceeds(async () =>
    (await import('../mcp/search-endpoint.js')).createSearchEndpoint(search, onError),
  )

  const app = createApp({
    ...options,
    search,
    mcp: async (request, caller) => (await openMcp())(request, caller),
    admin: createAdmin({
      follower,
      model: embedder.id,
      served,
      ownReport: ownCatalog && (() => ownCatalog().report),
      storedProfiles,
      why: search.why,
      lint,
    }),
    authenticate: keyless
      ? localOnly(() => localCaller(keyless.scopes))
      : withCredentials(keys.check, jwt),
  })

  /** Administration can name any tool, so it is open only while no tool is hidden from this caller. */
  async function localCaller(scopes: readonly string[]): Promise<Caller> {
    const seesAll =
      !canAccess && (await served()).snapshot.scopes.every((scope) => scopes.includes(scope))
    return { role: seesAll ? 'admin' : 'feedback', scopes }
  }

  return Object.assign(app, {
    async warmUp() {
      await Promise.allSettled([served(), keys.warmUp(), embedder.warmUp?.()])
    },
  })
}
