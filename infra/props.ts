import type { Duration } from 'aws-cdk-lib'
import type { IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2'
import type { Architecture } from 'aws-cdk-lib/aws-lambda'
import type { RetentionDays } from 'aws-cdk-lib/aws-logs'
import type { ITopic } from 'aws-cdk-lib/aws-sns'

export interface ToolSearchApiProps {
  /** The name of the SSM SecureString that holds `{"url": "…", "token": "…"}` for Upstash. */
  upstashParameter: string
  /** Files and folders of tools. A builder needs this or a config. */
  catalog?: string | string[]
  /** The path of the config. Default: `toolsift.yaml` in the working folder, if there is one. */
  config?: string
  /** Keeps deployments apart in one database. Default: the stack's name. */
  keyPrefix?: string
  /** The path of a module that exports `canAccess`, `providers` or both. Needs esbuild. Default: none. */
  hooks?: string
  /** Adds a function that runs the tools of the config's remote MCP and OpenAPI sources, for keys made with `--run`. Default: false. */
  run?: boolean
  /** Accepts this issuer's tokens beside API keys, for `audience` or the stack's own address. Default: API keys only. */
  jwt?: { issuer: string; audience?: string; jwksUri?: string; scopes?: string[] }
  /** The origins of web pages that may call it. Default: none. */
  origins?: string[]
  /** A name of your own, with its ACM certificate in the stack's region. Default: only API Gateway's. */
  domain?: { name: string; certificateArn: string }
  /** The path of an ONNX model's manifest or folder, or its Hugging Face id. Default: toolsift's own. */
  model?: string
  /** Default: x86_64. */
  architecture?: Architecture
  /** Every function's memory in MB, for an account whose quota is below the defaults. A new one's may be 512. */
  memory?: number
  /** The search and call functions' memory in MB. Default: 1,769, which gives one whole core. */
  memorySize?: number
  /** Instances kept warm, and billed while idle. Default: none. */
  provisionedConcurrency?: number
  /** For all callers together. Default: 100 requests a second, in bursts of up to 200. */
  throttle?: { rateLimit: number; burstLimit: number }
  /** Shares query vectors between instances, for one or two Redis commands a sentence. Default: false. */
  storeCache?: boolean
  /** Puts query text in the log. Default: false. */
  logQueries?: boolean
  /** Puts each call's arguments in the log. Default: false. */
  logArguments?: boolean
  /** Default: one month. */
  logRetention?: RetentionDays
  /** Where alarms go. Default: a new topic. */
  alarmTopic?: ITopic
  /** `false` leaves out the builder and its bucket, for when `toolsift build` publishes from CI. */
  builder?: BuilderProps | false
}

export interface BuilderProps {
  /** In MB. Each 1,769 gives a core to embed on. Default: 3,008. */
  memorySize?: number
  /** How often to refresh live sources and mend the store. Default: one hour. */
  refreshEvery?: Duration
  /** `${NAME}` in the config reads the SSM parameter `<path>/NAME`. Default: `/toolsift/<stack>/variables`. */
  variablesPath?: string
  /** For sources on a private network; the call function joins it too. It must also reach Upstash, S3, SSM and CloudFormation. Default: none. */
  vpc?: IVpc
  /** Default: the VPC's private subnets. */
  vpcSubnets?: SubnetSelection
}
