import { Duration } from 'aws-cdk-lib'
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2'
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations'
import { PolicyStatement } from 'aws-cdk-lib/aws-iam'
import type * as lambda from 'aws-cdk-lib/aws-lambda'
import { Construct } from 'constructs'
import type { CallSettings, SearchSettings } from '../src/aws/settings.js'
import { ARCHIVE_KEY, MEMORY_PER_CORE } from '../src/aws/settings.js'
import type { CatalogBuilder } from './catalog-builder.js'
import { nodeFunction, type Platform } from './node-function.js'
import type { BuilderProps } from './props.js'

interface CallEndpointProps extends Pick<BuilderProps, 'vpc' | 'vpcSubnets'> {
  platform: Platform
  folder: string
  settings: SearchSettings
  memorySize?: number
  builder: CatalogBuilder
  httpApi: HttpApi
}

/** The function that runs tools. It takes two routes from the search function, which never holds a source's secret. */
export class CallEndpoint extends Construct {
  readonly function: lambda.Function

  constructor(
    scope: Construct,
    id: string,
    { builder, httpApi, memorySize = MEMORY_PER_CORE, ...code }: CallEndpointProps,
  ) {
    super(scope, id)
    const settings: CallSettings = { ...code.settings, ...builder.settings }
    this.function = nodeFunction(this, {
      ...code,
      settings,
      memorySize,
      timeout: Duration.seconds(29),
    })
    this.function.addToRolePolicy(
      new PolicyStatement({
        actions: ['s3:GetObject'],
        resources: [builder.bucket.arnForObjects(ARCHIVE_KEY)],
      }),
    )
    builder.allowSources(this.function)
    this.function.node.addDependency(builder.published)

    const integration = new HttpLambdaIntegration('Call', this.function)
    for (const path of ['/mcp', '/v1/tools/call']) httpApi.addRoutes({ path, integration })
  }
}
