import type { AccessHooks } from '../src/access/caller.js'
import { lambdaEnvironment } from '../src/aws/lambda.js'
import type { SearchSettings } from '../src/aws/settings.js'
import { createOnnxEmbedder } from '../src/embedding/onnx.js'
/** What the search and call functions share: the hooks, the model and the engine's other options. */
export async function openServing<Settings extends SearchSettings>() {
  const environment = lambdaEnvironment<Settings>()
  const { settings, log, openStore } = environment
  const { jwt, origins, storeCache, logQueries, logArguments } = settings
  const hooksUrl = new URL('hooks.mjs', import.meta.url).href
  const hooks: AccessHooks = settings.hooks ? await import(hooksUrl) : {}
  const model = await createOnnxEmbedder({ model: environment.model, threads: 1, verify: false })
  const onError = log.error
  return {
    ...environment,
    model,
    http: { jwt, origins, logQueries, logArguments, onRequest: log.request, onError },
    engineOptions: async () => ({
      ...hooks,
      store: await openStore(),
      model,
      storeCache,
      onModelError: onError,
      onError,
    }),
  }
}
