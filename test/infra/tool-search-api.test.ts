import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { Validations } from 'aws-cdk-lib'
import { Match } from 'aws-cdk-lib/assertions'
import { Vpc } from 'aws-cdk-lib/aws-ec2'
import { Architecture } from 'aws-cdk-lib/aws-lambda'
import { Bucket } from 'aws-cdk-lib/aws-s3'
import { describe, expect, it } from 'vitest'
import { ToolSearchApi } from '../../infra/index.js'
import { lazy } from '../../src/common/async.js'
import { withoutAws } from '../deploy/no-aws.js'
import { EXAMPLE_CATALOG, folderWith } from '../support/files.js'
import { describeWith } from '../support/optional.js'
import { synth } from './synth.js'

const plain = lazy(() => synth())
const searchOnly = lazy(() => synth({ builder: false, catalog: undefined }))
const everything = lazy(() =>
  synth((stack) => {
    const vpc = new Vpc(stack, 'Vpc')
    Validations.of(vpc).acknowledge({ id: 'AwsSolutions-VPC7', reason: 'The test’s own VPC.' })
    return {
      architecture: Architecture.ARM_64,
      provisionedConcurrency: 2,
      run: true,
      domain: {
        name: 'tools.example.com',
        certificateArn: 'arn:aws:acm:us-east-1:123456789012:certificate/1',
      },
      jwt: { issuer: 'https://id.example.com', audience: 'tools' },
      builder: { vpc, variablesPath: '/team/tools/' },
    }
  }),
)

const find = ({ json }, type, id = '') =>
  Object.entries(json.Resources)
    .filter(([name, { Type }]) => Type === type && name.includes(id))
    .map(([name, resource]) => ({ name, ...resource }))

const statementsOf = (stack, id) =>
  find(stack, 'AWS::IAM::Policy', id).flatMap((it) => it.Properties.PolicyDocument.Statement)
const actionsOf = (stack, id) => new Set(statementsOf(stack, id).flatMap(({ Action }) => Action))

describe('ToolSearchApi', () => {
  it('deploys two functions on Node 24, and no helper function', () => {
    const functions = find(plain(), 'AWS::Lambda::Function')
    expect(functions.map(({ Properties }) => Properties.Runtime)).toEqual([
      'nodejs24.x',
      'nodejs24.x',
    ])
  })

  it('passes every method and path to the search function, throttled', () => {
    const routes = find(plain(), 'AWS::ApiGatewayV2::Route')
    expect(routes.map(({ Properties }) => Properties.RouteKey)).toEqual(['$default'])
    plain().template.hasResourceProperties('AWS::ApiGatewayV2::Stage', {
      StageName: '$default',
      DefaultRouteSettings: { ThrottlingRateLimit: 100, ThrottlingBurstLimit: 200 },
    })
  })

  it('lets the search function write its log and read one parameter, and nothing else', () => {
    expect(actionsOf(plain(), 'Search')).toEqual(
      new Set(['logs:CreateLogStream', 'logs:PutLogEvents', 'ssm:GetParameter']),
    )
    expect(JSON.stringify(statementsOf(plain(), 'Search'))).not.toContain('*')
    for (const role of find(plain(), 'AWS::IAM::Role'))
      expect(role.Properties.ManagedPolicyArns).toBeUndefined()
  })

  it('gives the builder one wildcard, the path of its variables', () => {
    const wildcards = (stack) =>
      JSON.stringify(statementsOf(stack, 'Builder')).match(/[^"]*\*[^"]*/g)
    expect(wildcards(plain())).toEqual([':parameter/toolsift/Tools/variables/*'])
    expect(wildcards(everything())).toEqual([':parameter/team/tools/*'])
  })

  it('publishes the catalog before the search function goes live', () => {
    const [published] = find(plain(), 'Custom::ToolsiftCatalog')
    expect(find(plain(), 'AWS::Lambda::Function', 'Search')[0].DependsOn).toContain(published.name)
  })

  it('builds on an upload and on a schedule, and keeps the events that fail', () => {
    const { template } = plain()
    template.hasResourceProperties('AWS::S3::Bucket', {
      NotificationConfiguration: { EventBridgeConfiguration: { EventBridgeEnabled: true } },
    })
    template.hasResourceProperties('AWS::Events::Rule', {
      EventPattern: { detail: { object: { key: ['catalog.zip'] } } },
    })
    template.hasResourceProperties('AWS::Events::Rule', { ScheduleExpression: 'rate(1 hour)' })
    template.hasResourceProperties('AWS::Lambda::EventInvokeConfig', {
      DestinationConfig: { OnFailure: Match.anyValue() },
    })
  })

  it('expires its logs, and sends every alarm to a topic that lets alarms publish', () => {
    const { template } = plain()
    const [topic] = find(plain(), 'AWS::SNS::Topic')
    template.allResourcesProperties('AWS::Logs::LogGroup', { RetentionInDays: 30 })
    template.allResourcesProperties('AWS::CloudWatch::Alarm', {
      AlarmActions: [{ Ref: topic.name }],
    })
    const [policy] = find(plain(), 'AWS::SNS::TopicPolicy')
    expect(policy.Properties.PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({
        Effect: 'Allow',
        Principal: { Service: 'cloudwatch.amazonaws.com' },
      }),
    )
  })

  it('gives the same template for the same inputs, so a second deployment changes nothing', () => {
    expect(synth().json).toEqual(plain().json)
  })

  it('leaves out the builder and its bucket when CI publishes', () => {
    searchOnly().template.resourceCountIs('AWS::Lambda::Function', 1)
    searchOnly().template.resourceCountIs('AWS::S3::Bucket', 0)
  })

  it('sends requests to the warm alias, and keeps the search function out of the VPC', () => {
    const [alias] = find(everything(), 'AWS::Lambda::Alias')
    expect(alias.Properties.ProvisionedConcurrencyConfig.ProvisionedConcurrentExecutions).toBe(2)
    everything().template.hasResourceProperties('AWS::ApiGatewayV2::Integration', {
      IntegrationUri: { Ref: alias.name },
    })
    const [builder, search] = ['Builder', 'Search'].map(
      (id) => find(everything(), 'AWS::Lambda::Function', id)[0].Properties,
    )
    expect(builder).toMatchObject({ VpcConfig: {}, Architectures: ['arm64'] })
    expect(search.VpcConfig).toBeUndefined()
  })

  it('lets only the call function and the builder read sources’ secrets, and routes calls there', () => {
    const readsSecrets = (id) =>
      JSON.stringify(statementsOf(everything(), id)).includes('team/tools/*')
    expect(['Search', 'Call', 'Builder'].map(readsSecrets)).toEqual([false, true, true])
    expect([...actionsOf(everything(), 'Call')].filter((it) => it.startsWith('s3'))).toEqual([
      's3:GetObject',
    ])
    const routes = find(everything(), 'AWS::ApiGatewayV2::Route').map(
      ({ Properties }) => Properties.RouteKey,
    )
    expect(routes.sort()).toEqual(['$default', 'ANY /mcp', 'ANY /v1/tools/call'])
  })

  it('answers at a domain of one’s own, and takes tokens for it', () => {
    everything().template.resourceCountIs('AWS::ApiGatewayV2::ApiMapping', 1)
    expect(everything().json.Outputs.ToolsiftUrl.Value).toBe('https://tools.example.com')
    const [{ Properties }] = find(everything(), 'AWS::Lambda::Function', 'Call')
    expect(JSON.stringify(Properties.Environment)).toMatch(/https:..tools.example.com.*ApiEndpoint/)
  })

  it('names each command that has no pulled tools', () => {
    const folder = folderWith({
      'toolsift.yaml': {
        sources: { files: { command: 'files' }, off: { command: 'off', disabled: true } },
      },
    })
    expect(synth({ config: join(folder, 'toolsift.yaml') }).warnings).toEqual([
      expect.stringMatching(/"files" is a command.*toolsift pull/),
    ])
  })

  it.each([
    [
      'run with no builder',
      { builder: false, catalog: undefined, run: true },
      /run needs the builder/,
    ],
    ['a URL in place of a parameter’s name', { upstashParameter: 'https://x.io' }, /the name of/],
    [
      'a catalog that is not there',
      { catalog: 'no/such/folder' },
      /no\/such\/folder does not exist/,
    ],
    ['a builder with nothing to build', { catalog: undefined }, /give a catalog or a config/],
    ['a catalog that nothing would build', { builder: false }, /with no builder/],
    ['variables that include the secret', { builder: { variablesPath: '/toolsift' } }, /not hold/],
    ['variables that are every parameter', { builder: { variablesPath: '/' } }, /an SSM path/],
  ])('refuses %s', (_, props, message) => {
    expect(() => synth(props)).toThrow(message)
  })

  it('refuses a broken catalog before anything is deployed', () => {
    const catalog = folderWith({ 'mail.json': '[{"name": ' })
    expect(() => synth({ catalog })).toThrow(/mail\.json/)
  })

  it.each(['export const canAcess = () => false', 'export default { canAccess: () => false }'])(
    'refuses hooks that would never run: %s',
    (source) => {
      const hooks = join(folderWith({ 'hooks.ts': source }), 'hooks.ts')
      expect(() => synth({ hooks })).toThrow(/must export canAccess, providers or both/)
    },
  )

  it('excuses none of the user’s own resources from cdk-nag', () => {
    expect(() => synth((stack) => void new Bucket(stack, 'Unlogged'))).toThrow(/AwsSolutions-S1/)
  })

  it('refuses a second API in one stack', () => {
    const first = { upstashParameter: '/toolsift/upstash', catalog: EXAMPLE_CATALOG }
    expect(() => synth((stack) => void new ToolSearchApi(stack, 'First', first))).toThrow(
      /a stack holds one/,
    )
  })
})

describeWith('cfn-lint', 'the template', () => {
  it('passes cfn-lint with any options', async () => {
    const env = await withoutAws()
    const paths = [plain, searchOnly, everything].map((stack) => stack().path)
    // W3005 is a DependsOn that a Ref already implies, which CDK writes for every function.
    const { status, stdout, stderr } = spawnSync('cfn-lint', ['-i', 'W3005', '-t', ...paths], {
      env,
      encoding: 'utf8',
    })
    expect(stdout + stderr).toBe('')
    expect(status).toBe(0)
  })
})
