import { Stack, Validations } from 'aws-cdk-lib'
import * as iam from 'aws-cdk-lib/aws-iam'
import * as lambda from 'aws-cdk-lib/aws-lambda'
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs'
import type { Construct } from 'constructs'
import { type FunctionSettings, SETTINGS_VARIABLE } from '../src/aws/settings.js'

/** What the functions run on. */
export interface Platform {
  layer: lambda.ILayerVersion
  architecture: lambda.Architecture
  logRetention: RetentionDays
}

export interface NodeFunctionProps extends lambda.FunctionOptions {
  platform: Platform
  folder: string
  settings: FunctionSettings
}

export const RUNTIME = lambda.Runtime.NODEJS_24_X

/** A function with the layer, whose role can write its own log and read the Upstash parameter. */
export function nodeFunction(
  scope: Construct,
  { platform, folder, settings, ...options }: NodeFunctionProps,
): lambda.Function {
  const logGroup = new LogGroup(scope, 'Logs', { retention: platform.logRetention })
  const role = new iam.Role(scope, 'Role', {
    assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'),
  })
  logGroup.grantWrite(role)
  const fn = new lambda.Function(scope, 'Function', {
    ...options,
    runtime: RUNTIME,
    architecture: platform.architecture,
    layers: [platform.layer],
    code: lambda.Code.fromAsset(folder),
    handler: 'index.handler',
    role,
    logGroup,
    environment: {
      [SETTINGS_VARIABLE]: Stack.of(scope).toJsonString(settings),
      ORT_DISABLE_TELEMETRY: '1',
    },
  })
  allowParameter(fn, settings.upstashParameter)
  acknowledge(fn, 'L1', 'Node 24 is the runtime that the bundles and the layer are tested on.')
  return fn
}

export function allowParameter(fn: lambda.Function, name: string): void {
  const arn = Stack.of(fn).formatArn({
    service: 'ssm',
    resource: 'parameter',
    resourceName: name.replace(/^\//, ''),
  })
  fn.addToRolePolicy(new iam.PolicyStatement({ actions: ['ssm:GetParameter'], resources: [arn] }))
}

/** Tells cdk-nag, in apps that use it, why one of its rules does not apply. */
export function acknowledge(scope: Construct, rule: string, reason: string): void {
  Validations.of(scope).acknowledge({ id: `AwsSolutions-${rule}`, reason })
}
