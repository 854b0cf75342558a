import type { BuildOptions } from 'esbuild'

/** One ES module for Lambda, which does not let `require` load one. */
export const LAMBDA_BUNDLE = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node24',
  mainFields: ['module', 'main'],
  // For the CommonJS packages inside.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
} satisfies BuildOptions
