import { STANDALONE } from './bundle-options.js'

const HOOKS = ['canAccess', 'providers']

/** Bundles the user's hooks with all that they import. */
export async function bundleHooks(module: string, outfile: string): Promise<void> {
  const { build } = await import('esbuild').catch(() => {
    throw new Error('Bundling hooks needs esbuild: npm install --save-dev esbuild')
  })
  const { metafile } = await build({
    ...STANDALONE,
    target: 'node24',
    entryPoints: [module],
    outfile,
    metafile: true,
    logLevel: 'silent',
  })
  // A misspelt or default-exported `canAccess` would never run, and so would hide nothing.
  const exported = Object.values(metafile.outputs).flatMap(({ exports }) => exports)
  if (exported.length > 0 && exported.every((name) => HOOKS.includes(name))) return
  throw new Error(
    `${module} must export canAccess, providers or both, and nothing else. It exports ${exported.join(', ') || 'nothing'}.`,
  )
}
