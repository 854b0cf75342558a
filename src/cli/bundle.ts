import { writeFile } from 'atomically'
import type { BuildOptions } from 'esbuild'

/** An ES module that holds all that it imports. */
export const STANDALONE = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  mainFields: ['module', 'main'],
  // For the CommonJS packages inside.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
} satisfies BuildOptions

/** The same for Cloudflare's runtime, which has no Node modules. */
export const WORKER = {
  bundle: true,
  format: 'esm',
  target: 'es2023',
  conditions: ['workerd', 'worker'],
} satisfies BuildOptions

const HOOKS = ['canAccess', 'providers']

/** Bundles the user's hooks with all that they import. */
export async function bundleHooks(
  module: string,
  outfile: string,
  runtime: BuildOptions,
): Promise<void> {
  const { build } = await import('esbuild').catch(() => {
    throw new Error('Bundling hooks needs esbuild: npm install --save-dev esbuild')
  })
  const { metafile, outputFiles } = await build({
    ...runtime,
    entryPoints: [module],
    outfile,
    metafile: true,
    write: false,
    logLevel: 'silent',
  })
  // A misspelt or default-exported `canAccess` would never run, and so would hide nothing.
  const exported = Object.values(metafile.outputs).flatMap(({ exports }) => exports)
  if (exported.length > 0 && exported.every((name) => HOOKS.includes(name)))
    return writeFile(outfile, outputFiles[0]!.contents)
  throw new Error(
    `${module} must export canAccess, providers or both, and nothing else. It exports ${exported.join(', ') || 'nothing'}.`,
  )
}
