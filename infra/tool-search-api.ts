import { CfnOutput, Stack } from 'aws-cdk-lib'
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2'
import * as lambda from 'aws-cdk-lib/aws-lambda'
import { RetentionDays } from 'aws-cdk-lib/aws-logs'
import type { IBucket } from 'aws-cdk-lib/aws-s3'
import type { ITopic } from 'aws-cdk-lib/aws-sns'
import { Construct } from 'constructs'
import { SETTINGS_OUTPUT, type StackSettings } from '../src/aws/settings.js'
import { findConfig } from '../src/catalog/files.js'
import { prepareAssets } from './assets.js'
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
  readonly buildFunction?: lambda.Function
  readonly bucket?: IBucket
  readonly alarmTopic: ITopic

  constructor(scope: Construct, id: string, props: ToolSearchApiProps) {
    super(scope, id)
    checkProps(this, props)
    const { stackName } = Stack.of(this)
    const { catalog, config = findConfig(), model, hooks, jwt, storeCache, logQueries } = props
    const { upstashParameter, keyPrefix = stackName } = props
    const { architecture = lambda.Architecture.X86_64 } = props
    const settings = { stack: stackName, upstashParameter, keyPrefix }

    const assets = prepareAssets(this, {
      layer: { model, architecture: architecture.name === 'arm64' ? 'arm64' : 'x64' },
      catalog: props.builder === false ? undefined : { catalog, config },
      hooks,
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
    const search = new SearchEndpoint(this, 'Search', {
      platform,
      folder: assets.search,
      settings: { ...settings, hooks: Boolean(hooks), jwt, storeCache, logQueries },
      memorySize: props.memorySize ?? props.memory,
      provisionedConcurrency: props.provisionedConcurrency,
      throttle: props.throttle,
    })
    // New search code goes live only once there is a snapshot that it can read.
    if (builder) search.function.node.addDependency(builder.published)
    const monitoring = new Monitoring(this, 'Monitoring', {
      search,
      builder,
      topic: props.alarmTopic,
    })

    this.url = search.url
    this.httpApi = search.httpApi
    this.searchFunction = search.function
    this.buildFunction = builder?.function
    this.bucket = builder?.bucket
    this.alarmTopic = monitoring.topic
    this.addOutputs({ url: this.url, bucket: this.bucket?.bucketName, upstashParameter, keyPrefix })
  }

  private addOutputs(settings: StackSettings): void {
    const stack = Stack.of(this)
    const output = (id: string, value: string, description: string) =>
      new CfnOutput(stack, id, { value, description })
    output('ToolsiftUrl', this.url, 'The API')
    output(
      'ToolsiftFirstKey',
      `npx --no-install toolsift keys create --stack ${stack.stackName}`,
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
  if (props.builder === false && (props.catalog || props.config))
    refuse('with no builder, nothing reads catalog or config. Give them to `toolsift build`.')
}
