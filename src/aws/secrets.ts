import * as z from 'zod'
import { ToolsiftError } from '../common/errors.js'
import { type Aws, AwsError } from './client.js'
import type { StoreSettings } from './settings.js'

export interface UpstashAccess {
  url: string
  token: string
  prefix: string
}

const upstashSecret = z.object({
  url: z.url({ protocol: /^https?$/ }),
  token: z.string().trim().min(1),
})

/** Reads the Upstash URL and token. No message quotes any part of the value. */
export async function readUpstashAccess(
  aws: Aws,
  { upstashParameter, keyPrefix }: StoreSettings,
): Promise<UpstashAccess> {
  const value = await readParameter(aws, upstashParameter)
  try {
    return { ...upstashSecret.parse(JSON.parse(value ?? '')), prefix: keyPrefix }
  } catch {
    const fault = value === undefined ? 'does not exist in this region' : 'has another shape'
    throw new ToolsiftError(
      'store_unavailable',
      `The SSM parameter ${upstashParameter} ${fault}. It must hold {"url": "https://…", "token": "…"}, the database's REST URL and token.`,
    )
  }
}

/** Resolves a config's `${NAME}` from the parameters directly under `path`, and from nothing else. */
export function variablesUnder(aws: Aws, path: string) {
  return async (name: string): Promise<string | undefined> =>
    /^\w[\w.-]*$/.test(name) ? readParameter(aws, `${path}/${name}`) : undefined
}

async function readParameter(aws: Aws, name: string): Promise<string | undefined> {
  try {
    const response = await aws({
      service: 'ssm',
      purpose: `read the SSM parameter ${name}`,
      headers: {
        'Content-Type': 'application/x-amz-json-1.1',
        'X-Amz-Target': 'AmazonSSM.GetParameter',
      },
      body: JSON.stringify({ Name: name, WithDecryption: true }),
    })
    return (await response.json()).Parameter.Value
  } catch (error) {
    if (error instanceof AwsError && error.fault === 'ParameterNotFound') return undefined
    throw error
  }
}
