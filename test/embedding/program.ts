import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { build } from 'esbuild'
import { onTestFinished } from 'vitest'
import { folderWith } from '../support/files.js'

export const ROOT = join(import.meta.dirname, '../..')

/**
 * Bundles code that uses `createOnnxEmbedder` into one minified file, away from `node_modules`.
 * As on Lambda, it finds the runtime through NODE_PATH. It gets no variables but those given.
 */
export async function bundled(code) {
  const cwd = folderWith()
  await build({
    stdin: {
      contents: `import { createOnnxEmbedder } from './src/embedding/onnx.js'\n${code}`,
      resolveDir: ROOT,
    },
    outfile: join(cwd, 'main.mjs'),
    bundle: true,
    minify: true,
    format: 'esm',
    platform: 'node',
  })
  return async (variables, ...args) => {
    const env = { NODE_PATH: join(ROOT, 'node_modules'), ...variables }
    const child = spawn(process.execPath, ['main.mjs', ...args], { cwd, env })
    onTestFinished(() => child.kill())
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ])
    return { code, stdout, stderr }
  }
}
