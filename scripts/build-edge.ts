import { parseArgs } from 'node:util'
import { endProgress, showProgress } from '../src/cli/progress.js'
import { messageOf } from '../src/common/errors.js'

// The builder imports generated files, which must exist first.
await import('./generate.js')
const { buildWorker } = await import('../functions/edge/build.js')

try {
  const { values } = parseArgs({
    options: { hooks: { type: 'string' }, model: { type: 'string' } },
  })
  const folder = await buildWorker({ ...values, onProgress: showProgress })
  console.log(`Built the Worker in ${folder}.`)
} catch (error) {
  endProgress()
  console.error(`error: ${messageOf(error)}`)
  process.exitCode = 1
}
