import { exec } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { folderWith } from '../support/files.js'

export const CHECKOUT = join(import.meta.dirname, '../..')
const PLACEHOLDER = 'git+file:///path/to/toolsift'

/** A new user's environment, without what npm and `.ci/run` set for the checkout. */
export function userEnvironment(env = process.env) {
  const isOurs =
    /^(ONNXRUNTIME_NODE_INSTALL|NODE_PATH|npm_(?!config_(registry|cache|userconfig)$).*)$/
  const PATH = env.PATH.split(':').filter((folder) => !folder.includes('node_modules'))
  const kept = Object.entries(env).filter(([name]) => !isOurs.test(name))
  return { ...Object.fromEntries(kept), PATH: PATH.join(':') }
}

/** Runs a shell line as a user would type it, and returns what it printed. */
export async function run(line: string, cwd: string, env = process.env) {
  const { stdout } = await promisify(exec)(line, { cwd, env: userEnvironment(env) }).catch(
    (error) => Promise.reject(new Error(`${error.message}${error.stdout}`)),
  )
  return stdout.trim()
}

/** Runs the README's own install line in an empty folder, with `source` in the place of its URL. */
export async function install(source: string) {
  const line = readFileSync(join(CHECKOUT, 'README.md'), 'utf8')
    .split('\n')
    .find((line) => /^\S* ?npm install /.test(line) && line.includes(PLACEHOLDER))
  if (!line) throw new Error(`README.md has no line that installs ${PLACEHOLDER}.`)
  const project = folderWith()
  // With no package.json here, npm would use any that it found in a folder above.
  await run('npm init --yes', project)
  await run(line.replace(PLACEHOLDER, `'${source}'`), project)
  return project
}
