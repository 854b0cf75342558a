import { AwsClient } from 'aws4fetch'
import { messageOf, ToolsiftError } from '../common/errors.js'

export interface AwsIdentity {
  region: string
  accessKeyId: string
  secretAccessKey: string
  sessionToken?: string
}

export interface AwsCall extends RequestInit {
  service: 's3' | 'ssm'
  /** What the call is for, as a message says it: "read the parameter /x". */
  purpose: string
  path?: string
}

/** Sends one signed call. Throws unless AWS answers with success. */
export type Aws = (call: AwsCall) => Promise<Response>

/** A failed call, with AWS's own name for the fault. */
export class AwsError extends ToolsiftError {
  constructor(
    purpose: string,
    readonly fault: string,
    options?: ErrorOptions,
  ) {
    super('store_unavailable', `Cannot ${purpose}: ${fault}.`, options)
  }
}

/** A parameter is read during a cold start; an archive may take minutes on a slow line. */
const TIMEOUT_MS = { ssm: 3000, s3: 300_000 }

/** Three kinds of call are all that toolsift makes, and the SDK's clients would add to every cold start. */
export function createAws(identity: AwsIdentity): Aws {
  const client = new AwsClient({ ...identity, retries: 4 })
  const domain = identity.region.startsWith('cn-') ? 'amazonaws.com.cn' : 'amazonaws.com'

  return async ({ service, purpose, path = '/', ...request }) => {
    const origin = process.env.AWS_ENDPOINT_URL || `https://${service}.${identity.region}.${domain}`
    const signal = AbortSignal.timeout(TIMEOUT_MS[service])
    const response = await client
      .fetch(new URL(path, origin), { ...request, signal, aws: { service } })
      .catch((cause: unknown) => {
        throw new AwsError(purpose, messageOf(cause), { cause })
      })
    if (response.ok) return response
    // The body also names roles and accounts, which do not belong in a reply to a caller.
    const fault = (await response.text()).match(/(?:<Code>|"__type":\s*")(\w+)/)?.[1]
    throw new AwsError(purpose, fault ?? `HTTP ${response.status}`)
  }
}

/** Calls AWS as the running Lambda function's role. */
export function lambdaAws(): Aws {
  const { AWS_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = process.env
  return createAws({
    region: AWS_REGION!,
    accessKeyId: AWS_ACCESS_KEY_ID!,
    secretAccessKey: AWS_SECRET_ACCESS_KEY!,
    sessionToken: AWS_SESSION_TOKEN,
  })
}
