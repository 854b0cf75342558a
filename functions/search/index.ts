import { handle, type LambdaContext, type LambdaEvent } from '@hono/aws-lambda'
import type { AccessHooks } from '../../src/access/caller.js'
import { lambdaEnvironment } from '../../src/aws/lambda.js'
import type { SearchSettings } from '../../src/aws/settings.js'
import { lazyAsync } from '../../src/common/async.js'
import { endsWithin } from '../../src/common/deadline.js'
import { createOnnxEmbedder } from '../../src/embedding/onnx.js'
import { createEngine } from '../../src/engine.js'
import { serveEngine } from '../../src/http/app.js'

/** Lambda throws away a start that takes 10 s, and begins it again. */
const WARM_UP_MS = 5000

const { settings, log, model: manifest, openStore } = lambdaEnvironment<SearchSettings>()
const { jwt, storeCache, logQueries } = settings
const hooksUrl = new URL('hooks.mjs', import.meta.url).href
const hooks: AccessHooks = settings.hooks ? await import(hooksUrl) : {}
const model = await createOnnxEmbedder({ model: manifest, threads: 1, verify: false })

const engine = lazyAsync(async () =>
  createEngine({
    ...hooks,
    store: await openStore(),
    model,
    storeCache,
    onModelError: log.error,
    onError: log.error,
  }),
)
const api = serveEngine(engine, { jwt, logQueries, onRequest: log.request, onError: log.error })
// Whatever fails here is tried again by a request, which reports it.
await endsWithin(WARM_UP_MS, Promise.allSettled([api.warmUp(), model.warmUp()]))

export const handler: (event: LambdaEvent, context: LambdaContext) => Promise<unknown> = handle(api)
