import { setTimeout } from 'node:timers/promises'
import { AwsClient } from 'aws4fetch'
import { messageOf, ToolsiftError } from '../common/errors.js'

export interface AwsIdentity {
  region: string
  accessKeyId: string
  secretAccessKey: string
  sessionToken?: string
}

export interface AwsCall extends RequestInit {
  service: keyof typeof TIMEOUT_MS
  /** What the call is for, as a message says it: "read the parameter /x". */
  purpose: string
  path?: string
}

/** Sends one signed call. Throws unless AWS answers with success. */
export type Aws = (call: AwsCall) => Promise<Response>

interface Failure {
  fault: string
  mayPass: boolean
  cause?: unknown
}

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

/** For all attempts. A parameter is read during a cold start; an archive may take minutes on a slow line. */
const TIMEOUT_MS = { ssm: 3000, cloudformation: 20_000, s3: 300_000 }
const RETRIES = 4
const FIRST_PAUSE_MS = 100
/** These come as HTTP 400. SSM throttles at 40 reads a second, which a burst of cold starts can reach. */
const PASSING_FAULTS = ['Throttling', 'ThrottlingException', 'RequestTimeout']

/** A few kinds of call are all that toolsift makes, and the SDK's clients would add to every cold start. */
export function createAws(identity: AwsIdentity): Aws {
  // Its own retries look only at the status, and so miss throttling and dropped connections.
  const client = new AwsClient({ ...identity, retries: 0 })
  const domain = identity.region.startsWith('cn-') ? 'amazonaws.com.cn' : 'amazonaws.com'

  return async ({ service, purpose, path = '/', ...request }) => {
    const origin = process.env.AWS_ENDPOINT_URL || `https://${service}.${identity.region}.${domain}`
    const signal = AbortSignal.timeout(TIMEOUT_MS[service])
    for (let retry = 0; ; retry++) {
      const outcome = await client
        .fetch(new URL(path, origin), { ...request, signal, aws: { service } })
        .then(async (response) => (response.ok ? response : failureOf(response)))
        .catch((cause: unknown) => ({ fault: messageOf(cause), mayPass: !signal.aborted, cause }))
      if (outcome instanceof Response) return outcome
      if (!outcome.mayPass || retry === RETRIES)
        throw new AwsError(purpose, outcome.fault, { cause: outcome.cause })
      await setTimeout(Math.random() * FIRST_PAUSE_MS * 2 ** retry)
    }
  }
}

async function failureOf(response: Response): Promise<Failure> {
  const { status } = response
  // The body also names roles and accounts, which do not belong in a reply to a caller.
  // A JSON fault's name may follow a namespace and a #.
  const named = (await response.text()).match(/(?:<Code>|"__type":\s*"(?:[^"]*#)?)(\w+)/)
  const fault = named?.[1] ?? `HTTP ${status}`
  return { fault, mayPass: status >= 500 || status === 429 || PASSING_FAULTS.includes(fault) }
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

const GRANT_SPREADS_MS = 60_000
const DENIED_PAUSE_MS = 2000

/** For a deployment, which uses a grant moments after making it: IAM takes a while to spread one. */
export function patientWithGrants(aws: Aws): Aws {
  const until = Date.now() + GRANT_SPREADS_MS
  return async (call) => {
    for (;;) {
      try {
        return await aws(call)
      } catch (error) {
        const isDenied = error instanceof AwsError && error.fault.startsWith('AccessDenied')
        if (!isDenied || Date.now() >= until) throw error
        await setTimeout(DENIED_PAUSE_MS)
      }
    }
  }
}
