import { createRequire } from 'node:module'
import { createUpstashStore } from '../store/upstash-store.js'
import { lambdaAws } from './client.js'
import { createLog } from './logs.js'
import { readUpstashAccess } from './secrets.js'
import { type FunctionSettings, MODEL_PACKAGE, SETTINGS_VARIABLE } from './settings.js'

/** What both functions find around them in Lambda. */
export function lambdaSurroundings<Settings extends FunctionSettings>() {
  const settings: Settings = JSON.parse(process.env[SETTINGS_VARIABLE]!)
  const aws = lambdaAws()
  return {
    settings,
    aws,
    log: createLog(settings.stack),
    /** `require` finds the layer, through NODE_PATH. */
    model: createRequire(import.meta.url).resolve(`${MODEL_PACKAGE}/manifest.json`),
    openStore: async () => createUpstashStore(await readUpstashAccess(aws, settings)),
  }
}
