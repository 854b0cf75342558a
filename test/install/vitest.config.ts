import { defineConfig } from 'vitest/config'
import base from '../../vitest.config.js'

/** Installing takes minutes and needs a registry, so `npm test` leaves it to `.ci/run`. */
export default defineConfig({
  test: {
    ...base.test,
    include: ['test/install/*.check.ts'],
    hookTimeout: 600_000,
    testTimeout: 300_000,
  },
})
