import { writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { build, type Plugin } from 'esbuild'
import { encodeTokenTable } from '../../src/embedding/token-table.js'
import { openTokenTable } from '../../src/library/encoder.js'
import { type PartOptions, withParts } from '../../src/library/parts.js'
import { KERNEL } from '../../src/ranking/kernel.generated.js'

export interface WorkerOptions extends Pick<PartOptions, 'model' | 'onProgress'> {
  /** Default: `dist` beside `wrangler.jsonc`, which deploys it. */
  outdir?: string
  /** A module that exports `canAccess`, `providers` or both. Default: none. */
  hooks?: string
}

/** Writes the Worker's three modules: its code, the token table and the scan kernel. */
export async function buildWorker(options: WorkerOptions = {}): Promise<string> {
  const { outdir = join(import.meta.dirname, 'dist'), hooks } = options
  const table = await withParts(options, (parts) => openTokenTable(options, parts))
  await build({
    entryPoints: { worker: join(import.meta.dirname, 'index.ts') },
    outdir,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    conditions: ['workerd', 'worker'],
    external: ['cloudflare:workers', './scan.wasm', './token-table.bin'],
    plugins: hooks ? [withHooks(hooks)] : [],
    logLevel: 'warning',
  })
  await writeFile(join(outdir, 'scan.wasm'), KERNEL)
  await writeFile(join(outdir, 'token-table.bin'), encodeTokenTable(table))
  return outdir
}

function withHooks(file: string): Plugin {
  return {
    name: 'hooks',
    setup: ({ onResolve }) =>
      onResolve({ filter: /^\.\/hooks\.js$/ }, ({ resolveDir }) =>
        resolveDir === import.meta.dirname ? { path: resolve(file) } : undefined,
      ),
  }
}
