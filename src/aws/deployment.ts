import type { CloudFormationCustomResourceEvent } from 'aws-lambda'
import { decodeJson, encodeJson } from '../common/bytes.js'
import { messageOf } from '../common/errors.js'
import { pointerName } from '../snapshot/chunks.js'
import { readPointer, rollback } from '../state/pointers.js'
import type { Store } from '../store/store.js'
import type { CatalogBucket, Upload } from './bucket.js'
import type { Aws } from './client.js'

/** CloudFormation calls the builder as a custom resource, and waits for its answer. */
export type DeploymentEvent = CloudFormationCustomResourceEvent<{
  /** The deployment's own archive, as `bucket/key`. The key is a hash of the content. */
  archive: string
}>

/** CloudFormation takes 4 KB in all. */
const REASON_LENGTH = 800

export const isDeployment = (event: object): event is DeploymentEvent => 'ResponseURL' in event

/** Does a deployment's work, and tells CloudFormation how it went. */
export async function answerDeployment(
  event: DeploymentEvent,
  outOfTime: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  try {
    if (event.RequestType !== 'Delete') await work()
  } catch (error) {
    // Left unanswered, the event is retried by Lambda, which goes on from the vectors kept so far.
    if (outOfTime.aborted) throw error
    return answer(event, { Status: 'FAILED', Reason: messageOf(error).slice(0, REASON_LENGTH) })
  }
  await answer(event, { Status: 'SUCCESS' })
}

export interface Builder {
  aws: Aws
  store: Store
  bucket: CatalogBucket
  model: string
  /** Publishes an upload. Default: the bucket's. */
  build(upload?: Upload): Promise<void>
}

/** The last deployment that brought a new catalog. */
interface CatalogChange {
  from?: string
  to: string
  requestId: string
  /** Whether its catalog has become the bucket's. */
  isUploaded: boolean
  /** The snapshot that was serving, if a `build` or `rollback` had chosen it over the bucket's catalog. */
  held?: string
}

const LAST_CHANGE = 'deployment'

/**
 * Publishes a deployment's catalog, if it differs from the last deployment's, so that new code does
 * not undo a `toolsift push`. CloudFormation rolls back by deploying the old catalog again, and
 * then what was serving before the failure is kept or put back.
 */
export async function deployCatalog(event: DeploymentEvent, builder: Builder): Promise<void> {
  const { aws, store, bucket, model, build } = builder
  const to = event.ResourceProperties.archive
  const from = event.RequestType === 'Update' ? event.OldResourceProperties.archive : undefined
  if (to === from) return build()

  const stored = await store.get(LAST_CHANGE)
  const last = stored && (decodeJson(stored) as CatalogChange)
  const isReversal = from !== undefined && last?.to === from && last.from === to
  if (isReversal && !last.isUploaded) return build()
  // Only the stack's state tells a rollback from a deployment that goes back on purpose.
  if (from && (await isRollingBack(aws, event.StackId)))
    return isReversal ? undo(last, builder) : build()

  const isRetry = last?.from === from && last?.to === to && last.requestId === event.RequestId
  const pointer = await readPointer(store, pointerName(model))
  const held = isRetry ? last.held : pointer?.heldSince && pointer.history[0]!.id
  const remember = (isUploaded: boolean) =>
    store.put(LAST_CHANGE, encodeJson({ from, to, requestId: event.RequestId, held, isUploaded }))
  await remember(isRetry && last.isUploaded)
  const { archive } = await bucket.download(to)
  // The bucket takes the catalog only once it has built, or every later build would fail too.
  await build({ archive, uploadedAt: new Date() })
  if (from && !(isRetry && last.isUploaded)) await bucket.setAside()
  await remember(true)
  await bucket.upload(archive)
}

async function undo(
  { held }: CatalogChange,
  { store, bucket, model, build }: Builder,
): Promise<void> {
  await bucket.restore()
  if (held) await rollback(store, model, { to: held, allowWider: true })
  else await build()
}

async function isRollingBack(aws: Aws, StackName: string): Promise<boolean> {
  const response = await aws({
    service: 'cloudformation',
    purpose: 'read the stack’s state',
    headers: { 'Content-Type': 'application/x-www-form-urlencoded' },
    body: String(
      new URLSearchParams({ Action: 'DescribeStacks', Version: '2010-05-15', StackName }),
    ),
  })
  return /<StackStatus>\w*ROLLBACK_IN_PROGRESS</.test(await response.text())
}

async function answer(event: DeploymentEvent, outcome: { Status: string; Reason?: string }) {
  const { ResponseURL, StackId, RequestId, LogicalResourceId } = event
  const PhysicalResourceId = 'PhysicalResourceId' in event ? event.PhysicalResourceId : 'catalog'
  const response = await fetch(ResponseURL, {
    method: 'PUT',
    // The body is bytes, since text would add a Content-Type that the signed URL does not cover.
    body: Buffer.from(
      JSON.stringify({ ...outcome, StackId, RequestId, LogicalResourceId, PhysicalResourceId }),
    ),
    signal: AbortSignal.timeout(10_000),
  })
  if (!response.ok) throw new Error(`CloudFormation refused the answer: HTTP ${response.status}`)
}
