import { Duration } from 'aws-cdk-lib'
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway'
import {
  DomainName,
  HttpApi,
  HttpStage,
  LogGroupLogDestination,
} from 'aws-cdk-lib/aws-apigatewayv2'
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations'
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager'
import type * as lambda from 'aws-cdk-lib/aws-lambda'
import { LogGroup } from 'aws-cdk-lib/aws-logs'
import { Construct } from 'constructs'
import { MEMORY_PER_CORE, type SearchSettings } from '../src/aws/settings.js'
import { acknowledge, nodeFunction, type Platform } from './node-function.js'
import type { ToolSearchApiProps } from './props.js'

interface SearchEndpointProps
  extends Pick<
    ToolSearchApiProps,
    'memorySize' | 'provisionedConcurrency' | 'throttle' | 'domain'
  > {
  platform: Platform
  folder: string
  settings: SearchSettings
}

/** Records what the function never sees: throttled requests and its own failures to start. */
const ACCESS_LOG = JSON.stringify({
  id: '$context.requestId',
  ip: '$context.identity.sourceIp',
  method: '$context.httpMethod',
  status: '$context.status',
  ms: '$context.responseLatency',
  error: '$context.integrationErrorMessage',
})

/** The search function, behind an HTTP API that passes it every method and path. */
export class SearchEndpoint extends Construct {
  readonly function: lambda.Function
  readonly httpApi: HttpApi
  readonly url: string
  /** What the DNS record of a custom domain points to. */
  readonly domainTarget?: string

  constructor(scope: Construct, id: string, props: SearchEndpointProps) {
    super(scope, id)
    const {
      memorySize = MEMORY_PER_CORE,
      throttle = { rateLimit: 100, burstLimit: 200 },
      provisionedConcurrency,
      domain,
      ...code
    } = props

    this.function = nodeFunction(this, { ...code, memorySize, timeout: Duration.seconds(25) })
    const target = provisionedConcurrency
      ? this.function.addAlias('live', { provisionedConcurrentExecutions: provisionedConcurrency })
      : this.function

    this.httpApi = new HttpApi(this, 'HttpApi', {
      apiName: code.settings.stack,
      createDefaultStage: false,
      defaultIntegration: new HttpLambdaIntegration('Search', target),
    })
    const accessLog = new LogGroup(this, 'AccessLogs', { retention: code.platform.logRetention })
    const domainName =
      domain &&
      new DomainName(this, 'Domain', {
        domainName: domain.name,
        certificate: Certificate.fromCertificateArn(this, 'Certificate', domain.certificateArn),
      })
    new HttpStage(this, 'Stage', {
      domainMapping: domainName && { domainName },
      httpApi: this.httpApi,
      autoDeploy: true,
      throttle,
      accessLogSettings: {
        destination: new LogGroupLogDestination(accessLog),
        format: AccessLogFormat.custom(ACCESS_LOG),
      },
    })
    acknowledge(this.httpApi, 'APIG4', 'The function checks an API key or a JWT itself.')
    this.url = domain ? `https://${domain.name}` : this.httpApi.apiEndpoint
    this.domainTarget = domainName?.regionalDomainName
  }
}
