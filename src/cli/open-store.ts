import { ToolsiftError } from '../common/errors.js'
import { createFileStore } from '../store/file-store.js'
import type { Store } from '../store/store.js'
import type { StoreFlags } from './options.js'

/** The store that `--store` or `--stack` names. */
export async function openStore({ store = '.toolsift', stack }: StoreFlags): Promise<Store> {
  if (!stack && store !== 'upstash') return createFileStore(store)
  const { createUpstashStore } = await import('../store/upstash-store.js')
  if (!stack) return createUpstashStore(upstashFromEnvironment())
  const { readStack } = await import('../aws/stack.js')
  return createUpstashStore((await readStack(stack)).upstash)
}

/** The store, and the id of the model whose snapshots are meant. The model is not loaded. */
export async function openPublished(flags: StoreFlags): Promise<{ store: Store; model: string }> {
  const { locateModel } = await import('../embedding/locate-model.js')
  const { modelId } = await import('../embedding/manifest.js')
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
