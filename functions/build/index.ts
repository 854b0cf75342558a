import { rm } from 'node:fs/promises'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import type { Context } from 'aws-lambda'
import { inScratchFolder, unpackCatalog } from '../../src/aws/archive.js'
import { catalogBucket } from '../../src/aws/bucket.js'
import { answerDeployment, isDeployment } from '../../src/aws/deployment.js'
import { lambdaEnvironment } from '../../src/aws/lambda.js'
import { variablesUnder } from '../../src/aws/secrets.js'
import { type BuildSettings, MEMORY_PER_CORE, PHRASEBOOK_FILE } from '../../src/aws/settings.js'
import { readTable } from '../../src/embedding/model-files.js'
import { createOnnxEmbedder } from '../../src/embedding/onnx.js'
import { publishUpload } from '../../src/publish.js'

/** Time to save the vectors made so far, before Lambda ends the function. */
const RESERVE_MS = 30_000

const { settings, aws, log, model, openStore } = lambdaEnvironment<BuildSettings>()
const bucket = catalogBucket(aws, settings.bucket)
const variables = variablesUnder(aws, settings.variablesPath)

/** Every event builds the bucket's current catalog, so their order and number do not matter. */
export async function handler(event: object, context: Context): Promise<void> {
  const signal = AbortSignal.timeout(Math.max(0, context.getRemainingTimeInMillis() - RESERVE_MS))
  const cores = Math.ceil(Number(context.memoryLimitInMB) / MEMORY_PER_CORE)
  const threads = Math.min(cores, availableParallelism())

  async function build(newArchive?: string): Promise<void> {
    if (newArchive) await bucket.copyFrom(newArchive)
    const store = await openStore()
    const fromLayer = await createOnnxEmbedder({ model, threads })
    const embedder = {
      ...fromLayer,
      phrasebook:
        fromLayer.phrasebook && (() => readTable(join(import.meta.dirname, PHRASEBOOK_FILE))),
    }
    const report = await inScratchFolder((folder) =>
      publishUpload({ store, model: embedder, signal, download: () => download(folder, signal) }),
    ).finally(() => embedder.close())
    log.build(report)
  }

  await (isDeployment(event) ? answerDeployment(event, signal, build) : build())
}

async function download(folder: string, signal: AbortSignal) {
  const { archive, uploadedAt } = await bucket.download()
  // A builder that lost a race downloads again.
  await rm(folder, { recursive: true, force: true })
  const paths = await unpackCatalog(archive, folder)
  return { ...paths, uploadedAt, variables, allowCommands: false, signal }
}
