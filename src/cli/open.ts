import type { ResourceOptions } from '../build/resources.js'
import type { CatalogOptions } from '../catalog/catalog.js'
import { findConfig, readDocuments } from '../catalog/files.js'
import { ToolsiftError } from '../common/errors.js'
import { validate } from '../common/validate.js'
import { locateModel, modelId } from '../embedding/model.js'
import type { LabelledQuery } from '../quality/evaluate.js'
import { labelledQuery } from '../quality/evaluate.js'
import { createFileStore } from '../store/file-store.js'
import type { Store } from '../store/store.js'
import type { ToolSearch } from '../tool-search.js'
import { createToolSearch } from '../tool-search.js'
import type { CatalogFlags, SearchFlags, StoreFlags } from './options.js'
import { reportError, reportWarnings, showProgress } from './output.js'
/** The store that `--store` or `--stack` names. */
export async function openStore({ store = '.toolsift', stack }: StoreFlags): Promise<Store> {
  if (!stack && store !== 'upstash') return createFileStore(store)
  const { createUpstashStore } = await import('../store/upstash-store.js')
  if (!stack) return createUpstashStore(upstashFromEnvironment())
  const { readStack } = await import('./stack.js')
  return createUpstashStore((await readStack(stack)).upstash)
}

/** The store, and the id of the model whose snapshots are meant. The model is not loaded. */
export async function openPublished(flags: StoreFlags): Promise<{ store: Store; model: string }> {
  return {
    store: await openStore(flags),
    model: modelId((await locateModel(flags.model)).manifest),
  }
}

function upstashFromEnvironment() {
  const {
    UPSTASH_REDIS_REST_URL: url,
    UPSTASH_REDIS_REST_TOKEN: token,
    TOOLSIFT_PREFIX: prefix,
  } = process.env
  if (url && token) return { url, token, prefix: prefix || undefined }
  throw new ToolsiftError(
    'store_unavailable',
    '--store upstash needs UPSTASH_REDIS_REST_URL and UPSTASH_REDIS_REST_TOKEN to be set.',
  )
}

export async function resourceOptionsOf(flags: StoreFlags) {
  return { store: await openStore(flags), model: flags.model, onProgress: showProgress }
}

/** With neither `catalog` nor `config` in the result, the user has named no catalog. */
export function catalogOptionsOf({ catalog, config, strict }: CatalogFlags): CatalogOptions {
  return { catalog, config: config === false ? undefined : (config ?? findConfig()), strict }
}

export async function searchOptionsOf(flags: SearchFlags) {
  const { scopes, encoder } = flags
  return {
    ...catalogOptionsOf(flags),
    ...(await resourceOptionsOf(flags)),
    scopes,
    encoder,
    onError: reportError,
  }
}

/** The search that the flags describe. */
export async function openSearch(
  flags: SearchFlags,
  more: ResourceOptions = {},
): Promise<ToolSearch> {
  const search = await createToolSearch({ ...(await searchOptionsOf(flags)), ...more })
  reportWarnings(search.report?.warnings)
  return search
}

/** Reads `{query, tools}` entries from JSON Lines, or from a JSON or YAML list. */
export async function readLabelledQueries(file: string): Promise<LabelledQuery[]> {
  const queries = (await readDocuments(file)).flatMap(({ value, locate }) => {
    const entries: unknown[] = Array.isArray(value) ? value : [value]
    return entries.map((entry, i) => {
      const place = () => locate(entries === value ? [i] : [])
      return { ...validate(labelledQuery, entry, 'invalid_request', place), place }
    })
  })
  if (queries.length === 0) throw new ToolsiftError('invalid_request', `${file} holds no queries.`)
  return queries
}

/** Given to every server that a gateway starts. A script that wraps the gateway passes it on. */
export const INSIDE_GATEWAY = 'TOOLSIFT_INSIDE_GATEWAY'
