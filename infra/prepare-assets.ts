// A program of its own, because a construct cannot wait for a download: `assets.ts` runs it.

import { cp, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { addPhrasebook, buildLayer } from '../layers/build-layer.js'
import { packCheckedCatalog } from '../src/aws/archive.js'
import { bundleHooks, STANDALONE } from '../src/cli/bundle.js'
import { messageOf } from '../src/common/errors.js'
import type { AssetJob } from './assets.js'

const { assets, prebuilt, layer, catalog, hooks }: AssetJob = JSON.parse(process.argv[2]!)

try {
  if (catalog) await writeFile(assets.archive, await packCheckedCatalog(catalog))
  for (const name of ['search', 'build'] as const)
    await cp(join(prebuilt, name), assets[name], { recursive: true })
  await addPhrasebook(assets.build, layer)
  if (hooks)
    await bundleHooks(hooks, join(assets.search, 'hooks.mjs'), { ...STANDALONE, target: 'node24' })
  await buildLayer(assets.layer, layer)
} catch (error) {
  process.stderr.write(messageOf(error))
  process.exitCode = 1
}
