import type { Command } from 'commander'
import { findConfig } from '../../catalog/config/names.js'
import { ToolsiftError } from '../../common/errors.js'
import type { CatalogFlags } from '../catalog-options.js'
import { jsonOption } from '../options.js'
import { print, printJson } from '../output.js'

interface Options extends CatalogFlags {
  stack: string
  json?: boolean
}

export function addPush(program: Command): void {
  program
    .command('push')
    .description('upload a catalog to a deployment, whose builder then publishes it')
    .requiredOption('--stack <name>', 'the deployed stack')
    .option('-c, --catalog <path...>', 'files, folders and URLs of tools')
    .option('--config <file>', 'a config (default: the one in the working folder)')
    .option('--no-config', 'ignore the config in the working folder')
    .addOption(jsonOption())
    .action(run)
}

async function run({ stack, catalog, config = findConfig(), json }: Options): Promise<void> {
  const { packCheckedCatalog } = await import('../../aws/upload.js')
  const { catalogBucket } = await import('../../aws/bucket.js')
  const { openStack } = await import('../../aws/stack.js')
  const archive = await packCheckedCatalog({ catalog, config: config || undefined })
  const { settings, aws } = await openStack(stack)
  const { bucket } = settings
  if (!bucket) {
    const message = `The stack ${stack} has no builder. Publish with \`toolsift build --stack ${stack}\`.`
    throw new ToolsiftError('not_found', message)
  }
  await catalogBucket(aws, bucket).upload(archive)
  if (json) return printJson({ bucket, bytes: archive.length })
  print(`Uploaded ${Math.ceil(archive.length / 1024)} KB to ${bucket}, for the builder to publish.`)
  print(`\`toolsift snapshots --stack ${stack}\` shows when it has.`)
}
