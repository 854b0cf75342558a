import * as z from 'zod'
import type { AccessHooks } from './access/caller.js'
import type { OpenCatalog, OpenCatalogOptions, ServerCatalogOptions } from './build/open-catalog.js'
import { openCatalog } from './build/open-catalog.js'
import type { ResourceOptions } from './build/resources.js'
import { openResources } from './build/resources.js'
import { namesCatalog } from './catalog/catalog.js'
import { lazyAsync } from './common/async.js'
import { ToolsiftError } from './common/errors.js'
import { validate } from './common/validate.js'
import type { Embedder } from './embedding/embedder.js'
import type { Engine, EngineOptions } from './engine.js'
import { createEngine } from './engine.js'
import type { Api, HttpOptions } from './http/app.js'
import { serveEngine } from './http/app.js'
import type { BuildReport } from './schema/replies.js'
import type { ExplainingSearch } from './search/service.js'
import type { Store } from './store/store.js'

export interface ToolSearchOptions
  extends OpenCatalogOptions,
    ResourceOptions,
    AccessHooks,
    Pick<EngineOptions, 'scopes' | 'storeCache' | 'now'> {
  /**
   * What turns queries into vectors. `table` adds up a stored vector for each token: far quicker,
   * and a little less accurate. Default: `onnx`, the model itself.
   */
  encoder?: 'onnx' | 'table'
}

export interface ToolSearch extends ExplainingSearch {
  /** What the last good load of the catalog did. Undefined when following a store. */
  readonly report: BuildReport | undefined
  /** Reads the catalog again. If that fails, it throws, and the last good one keeps serving. */
  reload(): Promise<BuildReport>
  /** Frees the model, and stops watching files and asking sources. */
  close(): Promise<void>
}

export interface ApiOptions extends ToolSearchOptions, HttpOptions {
  /** Another name for `model`. */
  embedder?: Embedder
}

export interface OpenEngine extends Engine, Pick<ToolSearch, 'reload' | 'close'> {
  store: Store
  /** Undefined when following a store. */
  catalog: OpenCatalog | undefined
}

/** Opening starts the sources, so a failure is not tried again on every request. */
const REOPEN_MS = 3000
const encoderName = z.enum(['onnx', 'table']).optional()

/** The engine on Node: opens the store, the model and the catalog that the options name. */
export async function openEngine(
  options: ToolSearchOptions & ServerCatalogOptions & Pick<EngineOptions, 'onModelError'>,
): Promise<OpenEngine> {
  const usesTable = validate(encoderName, options.encoder, 'invalid_request', 'encoder') === 'table'
  const resources = await openResources(options)
  const { store, feedbackStore, embedder } = resources
  try {
    const table = lazyAsync(resources.tokenTable)
    // Another model's table takes a while to derive, and a gateway must answer its host at once.
    if (usesTable && !options.gateway) await table()
    const model = usesTable ? { id: embedder.id, table } : embedder
    const catalog = namesCatalog(options) ? await openCatalog(options, resources) : undefined
    return {
      ...createEngine({ ...options, store, feedbackStore, model, catalog }),
      store,
      catalog,
      async reload() {
        if (catalog) return catalog.reload()
        throw new ToolsiftError(
          'invalid_request',
          'There is no catalog to reload: this search follows the store.',
        )
      },
      async close() {
        await catalog?.close()
        await resources.close()
      },
    }
  } catch (error) {
    await resources.close()
    throw error
  }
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
  const { search, catalog, reload, close } = await openEngine(options)
  return {
    ...search,
    get report() {
      return catalog?.report()
    },
    reload,
    close,
  }
}

/**
 * The same search as an HTTP app, with MCP, keys, profiles and administration. It opens the model
 * and the catalog on its first request, or on `warmUp`.
 *
 * @example serve({ fetch: createApi({ catalog: './tools' }).fetch, port: 8787 })
 */
export function createApi(options: ApiOptions = {}): Api & Pick<ToolSearch, 'reload' | 'close'> {
  const { model = options.embedder, onError = console.error } = options
  let opening: Promise<OpenEngine> | undefined
  let retryAt = Number.POSITIVE_INFINITY
  function open(): Promise<OpenEngine> {
    if (!opening || Date.now() >= retryAt) {
      retryAt = Number.POSITIVE_INFINITY
      opening = openEngine({
        logins: options.keyless ? 'all' : 'shared',
        ...options,
        model,
        onModelError: onError,
      })
      opening.catch(() => {
        retryAt = Date.now() + REOPEN_MS
      })
    }
    return opening
  }
  return Object.assign(serveEngine(open, options), {
    reload: async () => (await open()).reload(),
    close: async () => (await opening?.catch(() => undefined))?.close(),
  })
}
