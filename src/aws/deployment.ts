import type { CloudFormationCustomResourceEvent } from 'aws-lambda'
import { messageOf } from '../common/errors.js'

/** CloudFormation calls the builder as a custom resource, and waits for its answer. */
export type DeploymentEvent = CloudFormationCustomResourceEvent<{
  /** The deployment's own archive, as `bucket/key`. The key is a hash of the content. */
  archive: string
}>

/** CloudFormation takes 4 KB in all. */
const REASON_LENGTH = 800

export const isDeployment = (event: object): event is DeploymentEvent => 'ResponseURL' in event

/**
 * Builds for a deployment, and tells CloudFormation how it went. `build` is given the archive only
 * if that changed, so that deploying new code does not undo a later `toolsift push`.
 */
export async function answerDeployment(
  event: DeploymentEvent,
  outOfTime: AbortSignal,
  build: (newArchive?: string) => Promise<void>,
): Promise<void> {
  const { archive } = event.ResourceProperties
  const before = event.RequestType === 'Update' ? event.OldResourceProperties.archive : undefined
  try {
    if (event.RequestType !== 'Delete') await build(archive === before ? undefined : archive)
  } catch (error) {
    // Left unanswered, the event is retried by Lambda, which goes on from the vectors kept so far.
    if (outOfTime.aborted) throw error
    return answer(event, { Status: 'FAILED', Reason: messageOf(error).slice(0, REASON_LENGTH) })
  }
  await answer(event, { Status: 'SUCCESS' })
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
