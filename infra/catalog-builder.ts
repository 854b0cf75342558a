import { CustomResource, Duration, FileSystem, Stack } from 'aws-cdk-lib'
import { Rule, Schedule } from 'aws-cdk-lib/aws-events'
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets'
import { ManagedPolicy, PolicyStatement } from 'aws-cdk-lib/aws-iam'
import type * as lambda from 'aws-cdk-lib/aws-lambda'
import { SqsDestination } from 'aws-cdk-lib/aws-lambda-destinations'
import { BlockPublicAccess, Bucket, type CfnBucket } from 'aws-cdk-lib/aws-s3'
import { Asset } from 'aws-cdk-lib/aws-s3-assets'
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs'
import { Construct } from 'constructs'
import { ARCHIVE_KEY, type BuildSettings, PREVIOUS_ARCHIVE_KEY } from '../src/aws/settings.js'
import type { Assets } from './assets.js'
import { acknowledge, allowParameter, nodeFunction, type Platform } from './node-function.js'
import type { BuilderProps } from './props.js'

interface CatalogBuilderProps extends BuilderProps {
  platform: Platform
  assets: Assets
  settings: Omit<BuildSettings, 'bucket' | 'variablesPath'>
}

/** The catalog's bucket, and the function that publishes it: on deployment, on upload and on a schedule. */
export class CatalogBuilder extends Construct {
  readonly bucket: Bucket
  readonly function: lambda.Function
  readonly settings: BuildSettings
  /** Holds the events whose build failed three times. */
  readonly failures: Queue
  /** Complete once the catalog is published for this deployment's code and model. */
  readonly published: CustomResource

  constructor(scope: Construct, id: string, props: CatalogBuilderProps) {
    super(scope, id)
    const { platform, assets, vpc, vpcSubnets, memorySize = 3008 } = props
    this.bucket = this.addBucket()
    const settings: BuildSettings = {
      ...props.settings,
      bucket: this.bucket.bucketName,
      variablesPath: variablesPathOf(props),
    }

    this.settings = settings

    this.failures = new Queue(this, 'Failures', {
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      retentionPeriod: Duration.days(14),
    })
    acknowledge(this.failures, 'SQS3', 'This queue is where failures end.')
    this.function = nodeFunction(this, {
      platform,
      folder: assets.build,
      settings,
      memorySize,
      timeout: Duration.minutes(15),
      onFailure: new SqsDestination(this.failures),
      vpc,
      vpcSubnets,
    })

    const archive = new Asset(this, 'Archive', { path: assets.archive })
    this.allow(['s3:GetObject'], archive.bucket.arnForObjects(archive.s3ObjectKey))
    for (const key of [ARCHIVE_KEY, PREVIOUS_ARCHIVE_KEY])
      this.allow(['s3:GetObject', 's3:PutObject'], this.bucket.arnForObjects(key))
    // To tell a rollback from a deployment.
    this.allow(['cloudformation:DescribeStacks'], Stack.of(this).stackId)
    this.allowSources(this.function)

    this.published = new CustomResource(this, 'Published', {
      resourceType: 'Custom::ToolsiftCatalog',
      serviceToken: this.function.functionArn,
      properties: {
        archive: `${archive.s3BucketName}/${archive.s3ObjectKey}`,
        // A change to any of these may need a snapshot that the store does not have yet.
        code: FileSystem.fingerprint(assets.build),
        layer: platform.layer.layerVersionArn,
        settings: Stack.of(this).toJsonString(settings),
      },
    })
    this.addTriggers(props.refreshEvery ?? Duration.hours(1))
  }

  private addBucket(): Bucket {
    const bucket = new Bucket(this, 'Catalog', {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      enforceSSL: true,
      versioned: true,
      lifecycleRules: [{ noncurrentVersionExpiration: Duration.days(30) }],
    })
    // The bucket's `eventBridgeEnabled` would add a third function to the stack to set this.
    const resource = bucket.node.defaultChild as CfnBucket
    resource.notificationConfiguration = { eventBridgeConfiguration: { eventBridgeEnabled: true } }
    acknowledge(bucket, 'S1', 'It holds two private objects, and their versions are kept.')
    return bucket
  }

  private addTriggers(refreshEvery: Duration): void {
    const upload = new Rule(this, 'OnUpload', {
      eventPattern: {
        source: ['aws.s3'],
        detailType: ['Object Created'],
        detail: { bucket: { name: [this.bucket.bucketName] }, object: { key: [ARCHIVE_KEY] } },
      },
    })
    const schedule = new Rule(this, 'OnSchedule', { schedule: Schedule.rate(refreshEvery) })
    for (const rule of [upload, schedule]) {
      rule.addTarget(new LambdaFunction(this.function))
      // Until then, the bucket is empty.
      rule.node.addDependency(this.published)
    }
  }

  private allow(actions: string[], resource: string): void {
    this.function.addToRolePolicy(new PolicyStatement({ actions, resources: [resource] }))
  }

  /** Lets a function read the sources' secrets, and join their network if it is in one. */
  allowSources(fn: lambda.Function): void {
    const role = fn.role!
    allowParameter(fn, `${this.settings.variablesPath}/*`)
    acknowledge(role, 'IAM5', 'The config may name any variable under its own path.')
    if (!fn.isBoundToVpc) return
    const policy = 'service-role/AWSLambdaVPCAccessExecutionRole'
    role.addManagedPolicy(ManagedPolicy.fromAwsManagedPolicyName(policy))
    acknowledge(role, 'IAM4', 'Lambda needs this policy to join a VPC.')
  }
}

function variablesPathOf({ variablesPath, settings }: CatalogBuilderProps): string {
  const path = (variablesPath ?? `/toolsift/${settings.stack}/variables`).replace(/\/$/, '')
  // Whoever can upload a config can send any variable to a source of their choosing.
  if (path.startsWith('/') && !settings.upstashParameter.startsWith(`${path}/`)) return path
  throw new Error(
    `variablesPath must be an SSM path, such as /toolsift/variables, that does not hold ${settings.upstashParameter}.`,
  )
}
