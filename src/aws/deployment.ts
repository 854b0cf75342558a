import type { CloudFormationCustomResourceEvent } from 'aws-lambda'
import { decodeJson, encodeJson } from '../common/bytes.js'
import { messageOf } from '../common/errors.js'
import { contentId } from '../common/hash.js'
import { movePointer, readPointer } from '../state/pointers.js'
import { readRecord } from '../state/record.js'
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
  /** Publishes an upload. Default: the bucket's. */
  build(upload?: Upload): Promise<void>
}

/** The last deployment that brought a new catalog. */
interface CatalogChange {
  from?: string
  to: string
  requestId: string
  startedAt: string
  /** What each pointer was serving, and whether a `build` or `rollback` had chosen it. */
  before: Record<string, { id: string; isHeld: boolean }>
  /** The id of its archive, once that has become the bucket's. */
  uploaded?: string
}

const LAST_CHANGE = 'deployment'

/**
 * Publishes a deployment's catalog, if it differs from the last deployment's, so that new code does
 * not undo a `toolsift push`. CloudFormation rolls back by deploying the old catalog again, and
 * then what was serving before the failure is kept or put back.
 */
export async function deployCatalog(event: DeploymentEvent, builder: Builder): Promise<void> {
  const { aws, store, bucket, build } = builder
  const to = event.ResourceProperties.archive
  const from = event.RequestType === 'Update' ? event.OldResourceProperties.archive : undefined
  if (to === from) {
    return build().catch(async (error: unknown) => {
      // A rollback must not fail over an upload that never built.
      if (!(await isRollingBack(aws, event.StackId))) throw error
    })
  }

  const stored = await store.get(LAST_CHANGE)
  const last = stored && (decodeJson(stored) as CatalogChange)
  const isReversal = from !== undefined && last?.to === from && last.from === to
  // After a deployment that got through, only the stack's state tells a rollback from going back on purpose.
  if ((isReversal && !last.uploaded) || (from && (await isRollingBack(aws, event.StackId)))) {
    if (isReversal) await undo(last, builder)
    return store.remove(LAST_CHANGE)
  }

  const { pointers = {} } = (await readRecord(store)) ?? {}
  const before = Object.entries(pointers).map(([name, { history, heldSince }]) => [
    name,
    { id: history[0]!.id, isHeld: heldSince !== undefined },
  ])
  const isRetry = last?.from === from && last?.to === to && last.requestId === event.RequestId
  const change: CatalogChange = isRetry
    ? last
    : {
        from,
        to,
        requestId: event.RequestId,
        startedAt: new Date().toISOString(),
        before: Object.fromEntries(before),
      }
  await store.put(LAST_CHANGE, encodeJson(change))
  const { archive } = await bucket.download(to)
  // The bucket takes the catalog only once it has built, or every later build would fail too.
  await build({ archive, uploadedAt: new Date() })
  if (from && !change.uploaded) await bucket.setAside()
  await store.put(LAST_CHANGE, encodeJson({ ...change, uploaded: await contentId(archive) }))
  await bucket.upload(archive)
}

/** Builds nothing, since what was serving may be no upload's. A `push` or `build` since the deployment stays. */
async function undo(
  { before, startedAt, uploaded }: CatalogChange,
  { store, bucket }: Builder,
): Promise<void> {
  const current = await bucket.download()
  const isOurs = uploaded === (await contentId(current.archive))
  if (!isOurs && current.uploadedAt > new Date(startedAt)) return
  if (isOurs) await bucket.restore()
  for (const [name, { id, isHeld }] of Object.entries(before)) {
    for (let isDone = false; !isDone; ) {
      const pointer = await readPointer(store, name)
      const target = pointer?.history.find((it) => it.id === id)
      if (!pointer || !target || (pointer.heldSince ?? '') > startedAt) break
      // The restored upload counts as new, so a hold must be newer still.
      const heldSince = isHeld ? new Date().toISOString() : undefined
      isDone = await movePointer(store, name, pointer, target, { heldSince })
    }
  }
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
