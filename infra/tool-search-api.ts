import { CfnOutput, Lazy, Stack } from 'aws-cdk-lib'
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2'
import * as lambda from 'aws-cdk-lib/aws-lambda'
import { RetentionDays } from 'aws-cdk-lib/aws-logs'
import type { IBucket } from 'aws-cdk-lib/aws-s3'
import type { ITopic } from 'aws-cdk-lib/aws-sns'
import { Construct } from 'constructs'
import { SETTINGS_OUTPUT, type StackSettings } from '../src/aws/settings.js'
import { findConfig } from '../src/catalog/files.js'
import { prepareAssets } from './assets.js'
import { CallEndpoint } from './call-endpoint.js'
import { CatalogBuilder } from './catalog-builder.js'
import { Monitoring } from './monitoring.js'
import { RUNTIME } from './node-function.js'
import type { ToolSearchApiProps } from './props.js'
import { SearchEndpoint } from './search-endpoint.js'

/**
 * Tool search on Lambda, with its snapshots in Upstash. A stack holds one, so that the stack's name
 * is all that `toolsift … --stack` needs.
 *
 * @example
 * new ToolSearchApi(stack, 'Tools', { catalog: './tools', upstashParameter: '/toolsift/upstash' })
 */
export class ToolSearchApi extends Construct {
  readonly url: string
  readonly httpApi: HttpApi
  /** Hooks run in it: grant it what they need. */
  readonly searchFunction: lambda.Function
  /** With `run`. Hooks run in it too. */
  readonly callFunction?: lambda.Function
  readonly buildFunction?: lambda.Function
  readonly bucket?: IBucket
  readonly alarmTopic: ITopic

  constructor(scope: Construct, id: string, props: ToolSearchApiProps) {
    super(scope, id)
    checkProps(this, props)
    const { stackName } = Stack.of(this)
    const { catalog, config = findConfig(), model, hooks, run, domain } = props
    const { upstashParameter, keyPrefix = stackName } = props
    const { architecture = lambda.Architecture.X86_64 } = props
    const settings = { stack: stackName, upstashParameter, keyPrefix }

    const assets = prepareAssets(this, {
      layer: { model, architecture: architecture.name === 'arm64' ? 'arm64' : 'x64' },
      catalog: props.builder === false ? undefined : { catalog, config },
      hooks,
      run,
    })
    const layer = new lambda.LayerVersion(this, 'Layer', {
      description: 'The ONNX runtime and the embedding model',
      code: lambda.Code.fromAsset(assets.layer),
      compatibleRuntimes: [RUNTIME],
      compatibleArchitectures: [architecture],
    })
    const logRetention = props.logRetention ?? RetentionDays.ONE_MONTH
    const platform = { layer, architecture, logRetention }

    const builder =
      props.builder === false
        ? undefined
        : new CatalogBuilder(this, 'Builder', {
            memorySize: props.memory,
            ...props.builder,
            platform,
            assets,
            settings,
          })
    const { jwt, origins, storeCache, logQueries, logArguments } = props
    const url = [
      ...(domain ? [`https://${domain.name}`] : []),
      Lazy.string({ produce: () => this.httpApi.apiEndpoint }),
    ]
    const serving = {
      ...settings,
      hooks: Boolean(hooks),
      jwt: jwt && { ...jwt, url },
      origins,
      run,
      storeCache,
      logQueries,
      logArguments,
    }
    const memorySize = props.memorySize ?? props.memory
    const search = new SearchEndpoint(this, 'Search', {
      platform,
      folder: assets.search,
      settings: serving,
      memorySize,
      domain,
      provisionedConcurrency: props.provisionedConcurrency,
      throttle: props.throttle,
    })
    // New search code goes live only once there is a snapshot that it can read.
    if (builder) search.function.node.addDependency(builder.published)
    const { vpc, vpcSubnets } = props.builder || {}
    const call =
      run && builder
        ? new CallEndpoint(this, 'Call', {
            platform,
            folder: assets.call,
            settings: serving,
            memorySize,
            builder,
            httpApi: search.httpApi,
            vpc,
            vpcSubnets,
          })
        : undefined
    const monitoring = new Monitoring(this, 'Monitoring', {
      search,
      call,
      builder,
      topic: props.alarmTopic,
    })

    this.url = search.url
    this.httpApi = search.httpApi
    this.searchFunction = search.function
    this.callFunction = call?.function
    this.buildFunction = builder?.function
    this.bucket = builder?.bucket
    this.alarmTopic = monitoring.topic
    this.addOutputs(
      { url: this.url, bucket: this.bucket?.bucketName, upstashParameter, keyPrefix },
      search.domainTarget,
    )
  }

  private addOutputs(settings: StackSettings, domainTarget: string | undefined): void {
    const stack = Stack.of(this)
    const output = (id: string, value: string, description: string) =>
      new CfnOutput(stack, id, { value, description })
    output('ToolsiftUrl', this.url, 'The API')
    if (domainTarget)
      output('ToolsiftDomainTarget', domainTarget, 'Point the domain’s DNS record here')
    output(
      'ToolsiftFirstKey',
      `npx --no-install toolsift keys create --stack ${stack.stackName}${this.callFunction ? ' --run' : ''}`,
      'Makes the first API key',
    )
    output('ToolsiftAlarms', this.alarmTopic.topicArn, 'Subscribe to hear of alarms')
    output(SETTINGS_OUTPUT, stack.toJsonString(settings), 'Read by toolsift --stack')
  }
}

function checkProps(scope: Construct, props: ToolSearchApiProps): void {
  const refuse = (fault: string) => {
    throw new Error(`${scope.node.path}: ${fault}`)
  }
  if (Stack.of(scope).node.tryFindChild(SETTINGS_OUTPUT))
    refuse('a stack holds one ToolSearchApi. Give this one a stack of its own.')
  // The value is never quoted: a token pasted here by mistake must not reach a template or a log.
  if (!/^\/[\w./-]+$/.test(props.upstashParameter ?? ''))
    refuse('upstashParameter must be the name of an SSM parameter, such as /toolsift/upstash.')
  if (props.memory !== undefined && !(Number.isInteger(props.memory) && props.memory >= 512))
    refuse('memory must be a whole number of MB, from 512.')
  if (props.builder === false && props.run)
    refuse('run needs the builder, since calls go by the config in its bucket.')
  if (
    props.domain &&
    !(/^[a-z\d-]+(\.[a-z\d-]+)+$/.test(props.domain.name) && props.domain.certificateArn)
  )
    refuse('domain needs a name in lower case, such as tools.example.com, and a certificateArn.')
  if (props.builder === false && (props.catalog || props.config))
    refuse('with no builder, nothing reads catalog or config. Give them to `toolsift build`.')
}
