import { execSync } from 'node:child_process'
import { readFile, rm, writeFile } from 'node:fs/promises'
import { bundle } from './bundle.js'
import { hashInputs } from './hash-inputs.js'

/** `npm ci`, `npm start`, `npm test` and `npm pack` each ask for a build, and one is enough. */
const BUILT_FROM = 'dist/.built-from'
const inputs = hashInputs()

if ((await readFile(BUILT_FROM, 'utf8').catch(() => '')) !== inputs) {
  await rm('dist', { recursive: true, force: true })
  await import('./generate.js')
  await bundle()
  execSync('tsc --project tsconfig.build.json', { stdio: 'inherit' })
  await writeFile(BUILT_FROM, inputs)
}
