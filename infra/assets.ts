import { spawnSync } from 'node:child_process'
import { mkdirSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { Annotations, Stage } from 'aws-cdk-lib'
import type { Construct } from 'constructs'
import type { LayerOptions } from '../layers/build-layer.js'
import type { CatalogPaths } from '../src/aws/archive.js'

/** The folders and the file that CDK uploads. */
export interface Assets {
  search: string
  call: string
  build: string
  layer: string
  archive: string
}

export interface AssetInputs {
  layer: LayerOptions
  catalog?: CatalogPaths
  hooks?: string
  run?: boolean
}

export interface AssetJob extends AssetInputs {
  assets: Assets
  /** The folder of the functions' bundles. */
  prebuilt: string
}

/** The package's prebuilt parts, in a checkout or in another project's node_modules. */
const PREBUILT = join(
  createRequire(import.meta.url).resolve('toolsift/package.json'),
  '../dist/lambda',
)

/** Writes the assets into the app's output folder. */
export function prepareAssets(scope: Construct, inputs: AssetInputs): Assets {
  const folder = resolve(Stage.of(scope)!.outdir, `toolsift.${scope.node.addr}`)
  rmSync(folder, { recursive: true, force: true })
  mkdirSync(folder, { recursive: true })
  const assets = {
    search: join(folder, 'search'),
    call: join(folder, 'call'),
    build: join(folder, 'build'),
    layer: join(folder, 'layer'),
    archive: join(folder, 'catalog.zip'),
  }
  const job: AssetJob = { ...inputs, assets, prebuilt: PREBUILT }
  const { status, stdout, stderr, error } = spawnSync(
    process.execPath,
    [join(PREBUILT, 'prepare/index.mjs'), JSON.stringify(job)],
    { encoding: 'utf8' },
  )
  if (status !== 0) throw new Error(`${scope.node.path}: ${error?.message ?? stderr}`)
  for (const [i, warning] of (JSON.parse(stdout) as string[]).entries())
    Annotations.of(scope).addWarningV2(`toolsift:source${i}`, warning)
  return assets
}
