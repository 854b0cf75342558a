import { existsSync } from 'node:fs'
import { cp, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { writeFile } from 'atomically'
import { withResources } from '../../build/resources.js'
import { packagePath } from '../../embedding/model.js'
import { encodeTokenTable } from '../../embedding/token-table.js'
import { KERNEL } from '../../ranking/kernel.generated.js'
import { bundleHooks, WORKER } from '../bundle.js'
import { print, showProgress } from '../output.js'

/** Writes the prebuilt Worker with a model's token table, the scan kernel and the user's hooks. */
export async function runWorker(
  folder: string,
  flags: { hooks?: string; model?: string },
): Promise<void> {
  const [dist, settings] = [join(folder, 'dist'), join(folder, 'wrangler.jsonc')]
  const table = await withResources({ model: flags.model, onProgress: showProgress }, (it) =>
    it.tokenTable(),
  )
  // First, so that faulty hooks never leave a Worker that has none.
  if (flags.hooks) await bundleHooks(flags.hooks, join(dist, 'hooks.js'), WORKER)
  // Running it again after an upgrade must not drop the access rules.
  const hasHooks = existsSync(join(dist, 'hooks.js'))
  const prebuilt = packagePath('dist/worker')
  await cp(join(prebuilt, 'dist'), dist, {
    recursive: true,
    filter: (path) => !(hasHooks && path.endsWith('hooks.js')),
  })
  await writeFile(join(dist, 'scan.wasm'), KERNEL)
  await writeFile(join(dist, 'token-table.bin'), encodeTokenTable(table))
  // The user's edits to the settings stay.
  if (!existsSync(settings))
    await writeFile(settings, await readFile(join(prebuilt, 'wrangler.jsonc')))
  print(`Wrote the Worker to ${folder}. Deploy it from there with \`npx wrangler deploy\`.`)
}
