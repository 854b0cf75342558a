import { chmod, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type BuildOptions, build } from 'esbuild'
import { STANDALONE } from '../infra/bundle-options.js'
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
        'src/agent/ai-sdk.ts',
        'src/agent/anthropic.ts',
        'src/agent/openai.ts',
      ],
      outdir: 'dist',
      splitting: true,
    }),
    build({ ...LIBRARY, entryPoints: ['infra/index.ts'], outfile: 'dist/cdk.js' }),
    program('dist/bin', { entryPoints: { toolsift: 'src/cli/main.ts' }, outExtension: {} }),
    // What `toolsift/cdk` deploys and runs, so that its users need no bundler.
    program('dist/lambda/search', { entryPoints: ['functions/search/index.ts'], target: 'node24' }),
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
