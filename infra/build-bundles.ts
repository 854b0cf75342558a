import { build } from 'esbuild'
import { LAMBDA_BUNDLE } from './bundle-options.js'

/** Builds `toolsift/cdk`, and all that it deploys and runs, so that its users need no bundler. */
export async function buildDeployment(): Promise<void> {
  const standalone = {
    ...LAMBDA_BUNDLE,
    outdir: 'dist/lambda',
    outExtension: { '.js': '.mjs' },
    minify: true,
  }
  await Promise.all([
    build({
      ...standalone,
      entryPoints: {
        'search/index': 'functions/search/index.ts',
        'build/index': 'functions/build/index.ts',
      },
    }),
    build({
      ...standalone,
      entryPoints: ['infra/prepare-assets.ts'],
      target: 'node20.19',
      external: ['esbuild'],
    }),
    build({
      entryPoints: ['infra/index.ts'],
      outfile: 'dist/cdk.js',
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: 'node20.19',
      packages: 'external',
    }),
  ])
}
