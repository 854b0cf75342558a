import { chmod, cp, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type BuildOptions, build } from 'esbuild'
import { STANDALONE, WORKER } from '../src/cli/bundle.js'
import { licencesOf } from './licences.js'

const LIBRARY = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  packages: 'external',
} satisfies BuildOptions

/** Writes all of the package's JavaScript into `dist`. */
export async function bundle(): Promise<void> {
  await Promise.all([
    build({
      ...LIBRARY,
      entryPoints: [
        'src/index.ts',
        'src/http/index.ts',
        'src/agent/index.ts',
        'src/agent/client.ts',
        'src/agent/adapters/ai-sdk.ts',
        'src/agent/adapters/anthropic.ts',
        'src/agent/adapters/openai.ts',
      ],
      outdir: 'dist',
      splitting: true,
    }),
    build({ ...LIBRARY, entryPoints: ['infra/index.ts'], outfile: 'dist/cdk.js' }),
    program('dist/bin', {
      entryPoints: { toolsift: 'src/cli/main.ts' },
      outExtension: {},
      external: ['esbuild'],
    }),
    worker(),
    // What `toolsift/cdk` deploys and runs, so that its users need no bundler.
    program('dist/lambda/search', { entryPoints: ['functions/search/index.ts'], target: 'node24' }),
    program('dist/lambda/call', { entryPoints: ['functions/call/index.ts'], target: 'node24' }),
    program('dist/lambda/build', { entryPoints: ['functions/build/index.ts'], target: 'node24' }),
    program('dist/lambda/prepare', {
      entryPoints: { index: 'infra/prepare-assets.ts' },
      external: ['esbuild'],
    }),
  ])
  await chmod('dist/bin/toolsift.js', 0o755)
}

/**
 * A program carries its dependencies, since reading a few files starts faster than resolving
 * hundreds. What it imports on use stays in files of its own, which a cold start does not parse.
 */
async function program(outdir: string, options: BuildOptions): Promise<void> {
  const { metafile } = await build({
    ...STANDALONE,
    target: LIBRARY.target,
    outExtension: { '.js': '.mjs' },
    ...options,
    outdir,
    splitting: true,
    minify: true,
    metafile: true,
  })
  await writeFile(join(outdir, 'THIRD-PARTY-LICENSES.txt'), `${licencesOf(metafile)}\n`)
}

/** What `toolsift worker` copies. The hooks stay a module of their own, which it can replace. */
async function worker(): Promise<void> {
  const { metafile } = await build({
    ...WORKER,
    entryPoints: { worker: 'functions/edge/index.ts', hooks: 'functions/edge/hooks.ts' },
    outdir: 'dist/worker/dist',
    external: ['cloudflare:workers', './scan.wasm', './token-table.bin', './hooks.js'],
    minify: true,
    metafile: true,
  })
  await writeFile('dist/worker/THIRD-PARTY-LICENSES.txt', `${licencesOf(metafile)}\n`)
  await cp('functions/edge/wrangler.jsonc', 'dist/worker/wrangler.jsonc')
}
