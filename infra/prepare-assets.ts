// A program of its own, because a construct cannot wait for a download: `assets.ts` runs it.

import { cp, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { buildLayer } from '../layers/build-layer.js'
import { packCheckedCatalog } from '../src/aws/archive.js'
import { bundleHooks, STANDALONE } from '../src/cli/bundle.js'
import { messageOf } from '../src/common/errors.js'
import type { AssetJob } from './assets.js'

const { assets, searchCode, layer, catalog, hooks }: AssetJob = JSON.parse(process.argv[2]!)

try {
  if (catalog) await writeFile(assets.archive, await packCheckedCatalog(catalog))
  await cp(searchCode, assets.search, { recursive: true })
  if (hooks)
    await bundleHooks(hooks, join(assets.search, 'hooks.mjs'), { ...STANDALONE, target: 'node24' })
  await buildLayer(assets.layer, layer)
} catch (error) {
  process.stderr.write(messageOf(error))
  process.exitCode = 1
}
