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
