import './build-console.js'
import './build-kernel.js'
import { execSync } from 'node:child_process'
import { chmod, rm } from 'node:fs/promises'
import { type BuildOptions, build } from 'esbuild'
import { buildDeployment } from '../infra/build-bundles.js'

const shared: BuildOptions = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  logLevel: 'warning',
}

await rm('dist', { recursive: true, force: true })

await build({
  ...shared,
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
  packages: 'external',
})

// The bin carries its dependencies, since reading a few files starts faster than resolving hundreds.
await build({
  ...shared,
  entryPoints: { toolsift: 'src/cli/main.ts' },
  outdir: 'dist/bin',
  minify: true,
  mainFields: ['module', 'main'],
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
})
await chmod('dist/bin/toolsift.js', 0o755)

await buildDeployment()

execSync('tsc --project tsconfig.build.json', { stdio: 'inherit' })
