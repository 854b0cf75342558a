import type { LambdaContext, LambdaEvent } from '@hono/aws-lambda'
import { catalogBucket } from '../../src/aws/bucket.js'
import { lambdaHandler, warmUp } from '../../src/aws/handler.js'
import { variablesUnder } from '../../src/aws/secrets.js'
import type { CallSettings } from '../../src/aws/settings.js'
import { followUploadedConfig } from '../../src/aws/uploaded-config.js'
import { lazyAsync } from '../../src/common/async.js'
import { createEngine } from '../../src/engine.js'
import { serveEngine } from '../../src/http/app.js'
import { createGateway } from '../../src/mcp/gateway.js'
import { openServing } from '../serving.js'

/** API Gateway gives up 30 s after it took a request, a cold start included. */
const GATEWAY_MS = 27_000
/** Time to send our own error, before Lambda ends the function. */
const RESERVE_MS = 1500

const { settings, aws, log, model, http, engineOptions } = await openServing<CallSettings>()
const upstream = followUploadedConfig(
  catalogBucket(aws, settings.bucket),
  variablesUnder(aws, settings.variablesPath),
  log.error,
)
/** An instance has one request at a time. */
let endsAt = 0

const opened = lazyAsync(async () => {
  const options = await engineOptions()
  const engine = createEngine({
    ...options,
    runnable: async (...asked) => (await upstream()).runnable(...asked),
  })
  const gateway = createGateway(engine, {
    upstream,
    questions: options.store,
    endsAt: () => endsAt,
    onError: log.error,
    keyFlags: ['--run', '--stack', settings.stack],
    onAdvice: log.advice,
  })
  return { engine, gateway }
})
const api = serveEngine(
  async () => (await opened()).engine,
  http,
  async () => (await opened()).gateway,
)
await warmUp(api.warmUp(), model.warmUp(), upstream())

const answer = lambdaHandler(api)

export function handler(event: LambdaEvent, context: LambdaContext): Promise<unknown> {
  const { timeEpoch = Date.now() } =
    (event as { requestContext?: { timeEpoch?: number } }).requestContext ?? {}
  endsAt = Math.min(
    timeEpoch + GATEWAY_MS,
    Date.now() + context.getRemainingTimeInMillis() - RESERVE_MS,
  )
  return answer(event, context)
}
