// A program of its own, because a construct cannot wait for a download: `assets.ts` runs it.

import { cp, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { addPhrasebook, buildLayer } from '../layers/build-layer.js'
import { packCheckedCatalog } from '../src/aws/archive.js'
import { isLive } from '../src/catalog/config/schema.js'
import { planCatalog } from '../src/catalog/inputs.js'
import { readPulled } from '../src/catalog/listings.js'
import { bundleHooks, STANDALONE } from '../src/cli/bundle.js'
import { messageOf } from '../src/common/errors.js'
import type { AssetJob } from './assets.js'

const { assets, prebuilt, layer, catalog, hooks, run }: AssetJob = JSON.parse(process.argv[2]!)

/** Lambda runs no command, so such a source has only the tools that were pulled. */
async function warningsOnCommands(): Promise<string[]> {
  const { config } = await planCatalog({ config: catalog?.config })
  const warnings = config.sources
    .filter((it) => it.command && isLive(it))
    .map(async (source) => {
      const name = JSON.stringify(source.name)
      if (!(await readPulled(source, config)))
        return `The source ${name} is a command, which Lambda never runs, and has no pulled tools. Run \`toolsift pull\` first, or none of its tools will be found.`
      return run ? `The source ${name} is a command, so the deployment cannot run its tools.` : []
    })
  return (await Promise.all(warnings)).flat()
}

try {
  if (catalog) await writeFile(assets.archive, await packCheckedCatalog(catalog))
  const serving = run ? (['search', 'call'] as const) : (['search'] as const)
  for (const name of [...serving, 'build'] as const)
    await cp(join(prebuilt, name), assets[name], { recursive: true })
  await addPhrasebook(assets.build, layer)
  for (const name of hooks ? serving : [])
    await bundleHooks(hooks!, join(assets[name], 'hooks.mjs'), { ...STANDALONE, target: 'node24' })
  await buildLayer(assets.layer, layer)
  process.stdout.write(JSON.stringify(await warningsOnCommands()))
} catch (error) {
  process.stderr.write(messageOf(error))
  process.exitCode = 1
}
