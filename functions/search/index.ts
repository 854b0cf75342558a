import { handle, type LambdaContext, type LambdaEvent } from '@hono/aws-lambda'
import type { AccessHooks } from '../../src/access/caller.js'
import { lambdaSurroundings } from '../../src/aws/function.js'
import type { SearchSettings } from '../../src/aws/settings.js'
import { messageOf } from '../../src/common/errors.js'
import { onceItSucceeds } from '../../src/common/once.js'
import { endsWithin } from '../../src/common/wait.js'
import { createOnnxEmbedder } from '../../src/embedding/onnx.js'
import { createApi } from '../../src/library/api.js'

/** Lambda throws away a start that takes 10 s, and begins it again. */
const WARM_UP_MS = 5000

const { settings, log, model, openStore } = lambdaSurroundings<SearchSettings>()
const { jwt, storeCache, logQueries } = settings
const hooksUrl = new URL('hooks.mjs', import.meta.url).href
const hooks: AccessHooks = settings.hooks ? await import(hooksUrl) : {}
const embedder = await createOnnxEmbedder({ model, threads: 1, verify: false })

const openApi = onceItSucceeds(async () =>
  createApi({
    ...hooks,
    store: await openStore(),
    embedder,
    jwt,
    storeCache,
    logQueries,
    onRequest: log.request,
    onError: log.error,
  }),
)

// Whatever fails here is tried again by a request, which reports it.
await endsWithin(
  WARM_UP_MS,
  Promise.allSettled([openApi().then((api) => api.warmUp()), embedder.warmUp()]),
)

export function handler(event: LambdaEvent, context: LambdaContext) {
  return openApi().then((api) => handle(api)(event, context), withoutStore)
}

function withoutStore(error: unknown) {
  log.error(error)
  return {
    statusCode: 503,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ error: { code: 'store_unavailable', message: messageOf(error) } }),
  }
}
