import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { startLambda } from './lambda.js'
import { serveOnLoopback } from './loopback.js'
import type { Moto } from './moto.js'

// biome-ignore lint/suspicious/noExplicitAny: a template is free-form JSON
type Json = any

/**
 * Does with a synthesised stack what CloudFormation would: fills in its references, uploads its
 * archive, runs its functions from its own assets and settings, and calls its custom resource.
 */
export async function openDeployment(assembly: string, stack: string, moto: Moto, url?: string) {
  const read = (name: string) => JSON.parse(readFileSync(join(assembly, name), 'utf8'))
  const bucket = `${stack.toLowerCase()}-catalog`
  const { Resources, Outputs } = resolved(read(`${stack}.template.json`), bucket, url)
  const assets = read(`${stack}.assets.json`).files
  const pathOf = (key: string) => join(assembly, assets[key.split('.')[0]!].source.path)
  const propertiesOf = (type: string, id = '') =>
    Object.entries<Json>(Resources).find(([name, it]) => it.Type === type && name.includes(id))![1]
      .Properties

  const layer = pathOf(propertiesOf('AWS::Lambda::LayerVersion').Content.S3Key)
  const published = propertiesOf('Custom::ToolsiftCatalog')
  const [assetBucket, archiveKey] = published.archive.split('/')
  await moto.put(bucket)
  await moto.put(assetBucket)
  await moto.put(published.archive, readFileSync(pathOf(archiveKey)))

  function functionOf(id: 'Search' | 'Call' | 'Builder') {
    const { Code, Environment, MemorySize, Timeout } = propertiesOf(
      'AWS::Lambda::Function',
      `${id}Function`,
    )
    return {
      code: pathOf(Code.S3Key),
      layer,
      env: { ...moto.env, ...Environment.Variables },
      memorySize: MemorySize,
      timeoutMs: Timeout * 1000,
    }
  }

  return {
    bucket,
    published,
    outputs: Outputs,
    /** The paths that have a route of their own, which leads to the call function. */
    callPaths: Object.values<Json>(Resources).flatMap(
      ({ Properties }) => Properties?.RouteKey?.split(' ').slice(1) ?? [],
    ),
    functionOf,
    start: (id: 'Search' | 'Call' | 'Builder') => startLambda(functionOf(id)),
    /** Sends the builder a custom resource's event, and returns its answer to CloudFormation. */
    async notify(
      builder: Json,
      RequestType: string,
      { before = undefined, after = published, ...options }: Json = {},
    ) {
      let answer: Json
      const cloudFormation = await serveOnLoopback(async (request, response) => {
        answer = await json(request)
        // The real URL is signed without one.
        response.writeHead(request.headers['content-type'] ? 403 : 200).end()
      })
      const event = {
        RequestType,
        ResponseURL: cloudFormation.url,
        StackId: stack,
        RequestId: randomUUID(),
        LogicalResourceId: 'Published',
        ResourceProperties: after,
        OldResourceProperties: before,
      }
      await builder.invoke(event, options).finally(cloudFormation.close)
      return answer
    },
  }
}

function resolved(template: Json, bucket: string, url?: string): Json {
  const known: Record<string, string> = {
    'AWS::AccountId': '123456789012',
    'AWS::Region': 'us-east-1',
    'AWS::Partition': 'aws',
  }
  const named = (name: string) =>
    template.Resources[name]?.Type === 'AWS::S3::Bucket' ? bucket : (known[name] ?? name)
  return JSON.parse(JSON.stringify(template), (_, value) => {
    if (value?.Ref) return named(value.Ref)
    if (url && value?.['Fn::GetAtt']?.[1] === 'ApiEndpoint') return url
    if (value?.['Fn::GetAtt']) return value['Fn::GetAtt'].join('.')
    if (value?.['Fn::Join']) return value['Fn::Join'][1].join(value['Fn::Join'][0])
    return (
      value?.['Fn::Sub']?.replace(/\$\{(.+?)\}/g, (_: string, it: string) => named(it)) ?? value
    )
  })
}

export type Deployment = Awaited<ReturnType<typeof openDeployment>>
