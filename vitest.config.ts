import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],

    setupFiles: 'test/support/seed.ts',
    testTimeout: 120_000,
    hookTimeout: 180_000,
    env: {
      UPSTASH_DISABLE_TELEMETRY: '1',
      AWS_EC2_METADATA_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
    },
  },
})
