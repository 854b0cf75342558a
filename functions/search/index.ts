import { lambdaHandler, warmUp } from '../../src/aws/handler.js'
import { lazyAsync } from '../../src/common/async.js'
import { createEngine } from '../../src/engine.js'
import { serveEngine } from '../../src/http/app.js'
import { openServing } from '../serving.js'

const { settings, model, http, engineOptions } = await openServing()
const engine = lazyAsync(async () => createEngine(await engineOptions()))
const api = serveEngine(engine, http, settings.run ? 'elsewhere' : undefined)
await warmUp(api.warmUp(), model.warmUp())

export const handler = lambdaHandler(api)
