import { spawnSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import { STRICT } from '../install/consumer.js'
import { folderWith } from '../support/files.js'
import { CHECKOUT, PAGES } from './pages.js'

it('compiles every TypeScript sample against the built package’s types', () => {
  // Each is padded, so that an error gives its line in the page.
  const samples = PAGES.flatMap(({ path, blocks }) =>
    blocks
      .filter(({ language }) => ['ts', 'typescript'].includes(language))
      .map(({ code, line }) => [`${path}.${line}.ts`, '\n'.repeat(line) + code]),
  )
  expect(samples).not.toEqual([])
  const project = folderWith({
    ...Object.fromEntries(samples),
    // A package can import itself by name, through its own `exports`.
    'package.json': manifest,
    'tsconfig.json': {
      compilerOptions: { ...STRICT, skipLibCheck: true },
      files: samples.map(([name]) => name),
    },
  })
  for (const name of ['dist', 'node_modules'])
    symlinkSync(join(CHECKOUT, name), join(project, name), 'junction')
  const tsc = join(CHECKOUT, 'node_modules/typescript/bin/tsc')
  const { stdout, stderr, status } = spawnSync(process.execPath, [tsc, '--pretty', 'false'], {
    cwd: project,
    encoding: 'utf8',
  })
  expect(stdout + stderr).toBe('')
  expect(status).toBe(0)
})
