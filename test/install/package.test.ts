import { readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { join } from 'node:path'
import { buildSync } from 'esbuild'
import { describe, expect, it } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import { megabytesIn } from '../deploy/folder.js'

const CHECKOUT = join(import.meta.dirname, '../..')
const DIST = join(CHECKOUT, 'dist')
const TYPE_IMPORT = /(?:^(?:import|export) .*from |import\()['"]([^'"]+)/gm
const read = (path) => readFileSync(join(DIST, path), 'utf8')
const packageOf = (specifier) => specifier.match(/^(@[^/]+\/)?[^/]+/)[0]

/** The modules that a built file needs before it can run; with `onUse`, also those it imports later. */
function reachedFrom(path, { onUse = true } = {}) {
  const { inputs } = buildSync({
    absWorkingDir: CHECKOUT,
    entryPoints: [path],
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    metafile: true,
    write: false,
    logLevel: 'error',
  }).metafile
  const reached = new Set([join(path)])
  for (const file of reached) {
    for (const { path, kind } of inputs[file]?.imports ?? [])
      if (onUse || kind !== 'dynamic-import') reached.add(path)
  }
  return [...reached]
}
const packagesOf = (path) =>
  reachedFrom(path)
    .filter((it) => !it.startsWith('dist') && !isBuiltin(it))
    .map(packageOf)

function packagesInTypes(path) {
  const reached = new Set([join(CHECKOUT, path)])
  const packages = []
  for (const file of reached) {
    for (const [, name] of readFileSync(file, 'utf8').matchAll(TYPE_IMPORT)) {
      if (name.startsWith('.')) reached.add(join(file, '..', name.replace(/\.js$/, '.d.ts')))
      else if (!isBuiltin(name)) packages.push(packageOf(name))
    }
  }
  return packages
}

describe('the built package', () => {
  it('depends on what the library and its types import, and on nothing else', () => {
    const imported = Object.values(manifest.exports)
      .filter((entry) => entry.types)
      .flatMap((entry) => [...packagesOf(entry.default), ...packagesInTypes(entry.types)])
    // These two are loaded where no bundler looks: by `createRequire`, and by the asset builder.
    const used = new Set([...imported, 'onnxruntime-node', 'esbuild'])
    expect(used).toEqual(
      new Set(Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })),
    )
  })

  it.each(['bin/toolsift.js', 'lambda/search/index.mjs', 'lambda/build/index.mjs'])(
    'gives %s all the code that it imports, and the licences for it',
    (path) => {
      // Only `worker --hooks` loads the bundler, which is an optional peer.
      expect(packagesOf(`dist/${path}`).filter((name) => name !== 'esbuild')).toEqual([])
      expect(read(`${path}/../THIRD-PARTY-LICENSES.txt`)).toMatch(/^zod .*\n\nMIT License/m)
    },
  )

  it('keeps MCP and the console off the search function’s cold start', () => {
    const textOf = (options) =>
      reachedFrom('dist/lambda/search/index.mjs', options)
        .filter((path) => path.startsWith('dist'))
        .map((path) => read(`../${path}`))
        .join()
    for (const mark of ['notifications/initialized', 'The console needs JavaScript']) {
      expect(textOf().includes(mark), mark).toBe(true)
      expect(textOf({ onUse: false }).includes(mark), mark).toBe(false)
    }
  })

  it('is under 10 MB', () => {
    expect(megabytesIn(DIST)).toBeLessThan(10)
  })
})
