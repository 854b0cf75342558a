import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { AwsClient } from 'aws4fetch'
import { awsEnvironment, serveOnLoopback } from './loopback.js'

/** S3, SSM and CloudFormation on loopback. */
export async function startMoto() {
  const free = await serveOnLoopback(() => {})
  free.close()
  const { url } = free
  const env = awsEnvironment(url)
  const child = spawn('moto_server', ['-H', '127.0.0.1', '-p', new URL(url).port], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  await new Promise((resolve, reject) => {
    let output = ''
    child.stderr.on('data', (text) => {
      output += text
      if (output.includes('Running on')) resolve(undefined)
    })
    child.on('close', () => reject(new Error(`moto_server ended: ${output}`)))
  })

  const keys = { accessKeyId: 'testing', secretAccessKey: 'testing', region: env.AWS_REGION }
  const client = new AwsClient({ ...keys, retries: 0 })
  async function call(service: string, path: string, request: RequestInit) {
    const response = await client.fetch(url + path, { ...request, aws: { service } })
    if (!response.ok) throw new Error(await response.text())
  }

  return {
    env,
    /** Creates a bucket, or with a body, writes `bucket/key`. */
    put: (path: string, body?: Uint8Array<ArrayBuffer>) =>
      call('s3', `/${path}`, { method: 'PUT', body }),
    putParameter: (Name: string, Value: string) =>
      call('ssm', '/', {
        headers: {
          'Content-Type': 'application/x-amz-json-1.1',
          'X-Amz-Target': 'AmazonSSM.PutParameter',
        },
        body: JSON.stringify({ Name, Value, Type: 'SecureString', Overwrite: true }),
      }),
    /** A stack of outputs alone, since moto cannot create an HTTP API. */
    createStack(StackName: string, Outputs: object) {
      const Resources = { Topic: { Type: 'AWS::SNS::Topic', Properties: { TopicName: StackName } } }
      const TemplateBody = JSON.stringify({ Resources, Outputs })
      const form = { Action: 'CreateStack', Version: '2010-05-15', StackName, TemplateBody }
      return call('cloudformation', '/', {
        headers: { 'Content-Type': 'application/x-www-form-urlencoded' },
        body: String(new URLSearchParams(form)),
      })
    },
    async close() {
      child.kill()
      await once(child, 'close')
    },
  }
}

export type Moto = Awaited<ReturnType<typeof startMoto>>
