import type { AccessHooks, Caller } from './access/caller.js'
import { hasRole, narrowed } from './access/caller.js'
import { compileRules, isVisible } from './access/rules.js'
import { ambiguity, Refusal } from './call/outcome.js'
import type { RunnableTool } from './call/runnable.js'
import type { Awaitable } from './common/async.js'
import { unlessDamaged } from './common/errors.js'
import type { Embedder } from './embedding/embedder.js'
import type { TokenTable } from './embedding/token-table.js'
import type { BuildReport } from './schema/replies.js'
import type { AccessRequest } from './schema/requests.js'
import { followSnapshot } from './search/follow-snapshot.js'
import { createQueryEncoder, sharedVectorsIn } from './search/query-encoder.js'
import type { CatalogNotice, ExplainingSearch } from './search/service.js'
import { createSearchService } from './search/service.js'
import { createTableEncoder } from './search/table-encoder.js'
import type { Served } from './search/view.js'
import { candidatesFor, findByName, viewOf } from './search/view.js'
import type { Admin } from './state/admin.js'
import { createAdmin } from './state/admin.js'
import { followRecord } from './state/follow.js'
import { createKeyChecker } from './state/keys.js'
import { recordedScopes } from './state/pointers.js'
import { followProfiles } from './state/profiles.js'
import type { Store } from './store/store.js'
import { cardOf } from './tool/tool.js'

/** A catalog that this process indexes itself. `openCatalog` makes one. */
export interface LocalCatalog {
  /** With `partial`, it does not wait for sources whose tools are still unknown. */
  served(options?: { partial?: boolean }): Served | Promise<Served>
  /** What the last good build did. */
  report?(): BuildReport | undefined
  notice?(): CatalogNotice | undefined
}

/** A token table, loaded on first use, with the id of its model. */
export interface TableSource {
  id: string
  table(): Awaitable<TokenTable>
}

export interface EngineOptions extends AccessHooks {
  /** Holds the keys, the profiles and the published snapshots. */
  store: Store
  /** What turns queries into vectors: a model, or its token table. */
  model: Embedder | TableSource
  /** Default: the snapshot that is published in the store. */
  catalog?: LocalCatalog
  /** Runs the tools of a published snapshot. Default: none can run. */
  runnable?: Served['runnable']
  /** Where feedback is kept. Default: in the store. */
  feedbackStore?: Store
  /** The scopes of a call that names no caller. Default: none. */
  scopes?: readonly string[]
  /**
   * Caches query vectors in the store too. A query that this instance has not seen then costs one
   * or two store commands a sentence, so it pays only with a slow model. Default: false.
   */
  storeCache?: boolean
  /** With this, a failing model is reported here and keywords alone answer. Without, searches fail. */
  onModelError?: (error: unknown) => void
  /** Hears of a throw from `canAccess`. Default: `console.error`. */
  onError?: (error: unknown) => void
  /** The clock. Default: `Date.now`. */
  now?: () => number
}

export interface DownSource {
  name: string
  /** Whether its last tools stand in. */
  hasTools: boolean
  cause?: string
}

export interface Engine {
  search: ExplainingSearch
  admin: Admin
  checkKey(key: string): Promise<Caller>
  /** Whether no tool is hidden from a caller with these scopes and no profile. */
  seesEverything(scopes: readonly string[]): Promise<boolean>
  /** The tool with this name, if the caller may see it and this process can run it. */
  findRunnable(
    name: string,
    caller: Caller,
    request?: AccessRequest,
  ): Promise<RunnableTool | undefined>
  /** The sources that are down and that the caller may know of. With keys, only an admin gets the cause. */
  downSources(caller?: Caller): Promise<DownSource[]>
  /** Why the catalog may lack tools just now. */
  notice(): CatalogNotice | undefined
  /** Loads the snapshot, the keys and the model side by side. Only the model can make it fail. */
  warmUp(): Promise<void>
}

/**
 * What stands behind every front end: the library, the HTTP API, the gateway, Lambda and the
 * Worker. It uses web-standard APIs alone, and touches the store only when a request needs it.
 */
export function createEngine(options: EngineOptions): Engine {
  const {
    store,
    model,
    catalog,
    feedbackStore = store,
    scopes = [],
    now,
    canAccess,
    providers,
    onModelError,
  } = options
  const embedder = 'embed' in model ? model : undefined

  const shared = options.storeCache ? sharedVectorsIn(store) : undefined
  const encoder =
    'embed' in model ? createQueryEncoder(model, { shared, now }) : createTableEncoder(model.table)

  const follower = followRecord(store, { optional: catalog !== undefined, now })
  const served: LocalCatalog['served'] = catalog?.served ?? followSnapshot(follower, model.id)
  const access = {
    canAccess,
    providers,
    onError: options.onError,
    storedProfiles: followProfiles(follower),
  }
  const keys = createKeyChecker(follower)
  const search = createSearchService({
    ...access,
    served,
    encoder,
    feedbackStore,
    onModelError,
    defaultCaller: { scopes },
  })

  async function seesEverything(held: readonly string[]): Promise<boolean> {
    if (canAccess) return false
    // A rollback is needed just when the current snapshot is damaged.
    const needed =
      (await unlessDamaged(Promise.resolve(served())))?.snapshot.scopes ??
      (await recordedScopes(store, model.id))
    return needed.every((scope) => held.includes(scope))
  }

  return {
    search,
    admin: createAdmin({
      follower,
      feedbackStore,
      model: model.id,
      served,
      localReport: catalog?.report,
      storedProfiles: access.storedProfiles,
      lint: async (snapshot) => (await import('./quality/lint.js')).lintSnapshot(snapshot),
    }),
    checkKey: keys.check,
    seesEverything,
    async findRunnable(name, caller, request = {}) {
      // A tool that is already indexed need not wait for the other sources.
      for (const partial of [true, false]) {
        const { snapshot, runnable = options.runnable } = await served({ partial })
        const view = await viewOf(snapshot, caller, request, access)
        const number = findByName(snapshot, view, name)
        if (number === undefined) {
          const candidates = candidatesFor(snapshot, view, name)
          if (candidates.length > 0) throw new Refusal('unavailable', ambiguity(name, candidates))
          continue
        }
        const tool = await runnable?.(snapshot.tool(number), narrowed(caller, request.scopes))
        // Its source may have put it under a scope since it was indexed.
        return tool && isVisible(compileRules(view.rules!)(cardOf(tool))) ? tool : undefined
      }
      return undefined
    },
    async downSources(caller = { scopes }) {
      const { down = [] } = await served({ partial: true })
      if (down.length === 0) return []
      const seen = new Set((await search.status(caller)).sources.map(({ name }) => name))
      const isPlain = !canAccess && !caller.profile
      // A cause may name a source's hidden tools, as a rename does.
      const knowsAll =
        hasRole(caller, 'admin') || (!caller.id && isPlain && (await seesEverything(caller.scopes)))
      return down.flatMap(({ name, problem, scopes: needed }) => {
        const hasTools = seen.has(name)
        if (!hasTools && !(isPlain && needed?.every((it) => caller.scopes.includes(it)))) return []
        return {
          name,
          hasTools,
          cause: knowsAll || (!caller.id && !hasTools) ? problem : undefined,
        }
      })
    },
    notice: () => catalog?.notice?.(),
    async warmUp() {
      await Promise.all([Promise.allSettled([served(), keys.warmUp()]), embedder?.warmUp?.()])
    },
  }
}
