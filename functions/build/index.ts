import { rm } from 'node:fs/promises'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import type { Context } from 'aws-lambda'
import { inScratchFolder, unpackCatalog } from '../../src/aws/archive.js'
import type { Upload } from '../../src/aws/bucket.js'
import { catalogBucket } from '../../src/aws/bucket.js'
import { patientWithGrants } from '../../src/aws/client.js'
import { answerDeployment, deployCatalog, isDeployment } from '../../src/aws/deployment.js'
import { lambdaEnvironment } from '../../src/aws/lambda.js'
import { variablesUnder } from '../../src/aws/secrets.js'
import { type BuildSettings, MEMORY_PER_CORE, PHRASEBOOK_FILE } from '../../src/aws/settings.js'
import { readTable } from '../../src/embedding/model-files.js'
import { createOnnxEmbedder } from '../../src/embedding/onnx.js'
import { publishUpload } from '../../src/publish.js'
import { readRecordUnlessLost, wasEmpty } from '../../src/state/record.js'

/** Time to save the vectors made so far, before Lambda ends the function. */
const RESERVE_MS = 30_000

const { settings, aws: impatientAws, log, model, openStore } = lambdaEnvironment<BuildSettings>()

/** Every event but a deployment builds the bucket's current catalog, so their order and number do not matter. */
export async function handler(event: object, context: Context): Promise<void> {
  const signal = AbortSignal.timeout(Math.max(0, context.getRemainingTimeInMillis() - RESERVE_MS))
  const cores = Math.ceil(Number(context.memoryLimitInMB) / MEMORY_PER_CORE)
  const aws = isDeployment(event) ? patientWithGrants(impatientAws) : impatientAws
  const bucket = catalogBucket(aws, settings.bucket)
  const variables = variablesUnder(aws, settings.variablesPath)

  async function work(): Promise<void> {
    const store = await openStore(aws)
    const embedder = await openEmbedder(Math.min(cores, availableParallelism()))
    const isFirst = isDeployment(event) && event.RequestType === 'Create'
    if (!isFirst && !(await readRecordUnlessLost(store))) log.error(wasEmpty(store))

    const build = (upload?: Upload) =>
      inScratchFolder(async (folder) => {
        async function download() {
          const { archive, uploadedAt } = upload ?? (await bucket.download())
          // A builder that lost a race downloads again.
          await rm(folder, { recursive: true, force: true })
          const paths = await unpackCatalog(archive, folder)
          return {
            ...paths,
            uploadedAt,
            variables,
            allowCommands: false,
            logins: 'none' as const,
            signal,
          }
        }
        log.build(await publishUpload({ store, model: embedder, signal, download }))
      })
    const building = isDeployment(event)
      ? deployCatalog(event, { aws, store, bucket, build })
      : build()
    await building.finally(() => embedder.close())
  }

  await (isDeployment(event) ? answerDeployment(event, signal, work) : work())
}

async function openEmbedder(threads: number) {
  const fromLayer = await createOnnxEmbedder({ model, threads })
  const phrasebook = () => readTable(join(import.meta.dirname, PHRASEBOOK_FILE))
  return { ...fromLayer, phrasebook: fromLayer.phrasebook && phrasebook }
}
