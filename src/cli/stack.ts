import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation'
import { type Aws, AwsError, createAws } from '../aws/client.js'
import { readUpstashAccess, type UpstashAccess } from '../aws/secrets.js'
import { SETTINGS_OUTPUT, type StackSettings } from '../aws/settings.js'
import { messageOf, ToolsiftError } from '../common/errors.js'

export interface DeployedStack {
  url: string
  /** Absent when the stack has no builder. */
  bucket?: string
  upstash: UpstashAccess
}

/** A deployed stack's address and store. This module loads the AWS SDK, so import it on use. */
export async function readStack(name: string): Promise<DeployedStack> {
  const { settings, aws } = await openStack(name)
  const { url, bucket } = settings
  return { url, bucket, upstash: await readUpstashAccess(aws, settings) }
}

/** Finds a stack with the credentials and region that the AWS CLI would use. */
export async function openStack(name: string): Promise<{ settings: StackSettings; aws: Aws }> {
  // The bin carries a release of the SDK that runs on Node 20, so its notice does not apply.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true'
  const client = new CloudFormationClient({
    region: process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || undefined,
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 30_000 },
  })
  const region = await client.config.region().catch((cause: unknown) => {
    throw new AwsError(`find the stack ${name}`, 'set AWS_REGION or a profile’s region', { cause })
  })
  const { Stacks } = await client
    .send(new DescribeStacksCommand({ StackName: name }))
    .catch((cause: unknown) => {
      throw new AwsError(`read the stack ${name} in ${region}`, messageOf(cause), { cause })
    })
  const output = Stacks?.[0]?.Outputs?.find(({ OutputKey }) => OutputKey === SETTINGS_OUTPUT)
  if (!output?.OutputValue) {
    const message = `The stack ${name} holds no ToolSearchApi, or has not finished deploying.`
    throw new ToolsiftError('not_found', message)
  }
  const { accessKeyId, secretAccessKey, sessionToken } = await client.config.credentials()
  return {
    settings: JSON.parse(output.OutputValue),
    aws: createAws({ region, accessKeyId, secretAccessKey, sessionToken }),
  }
}
