import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { catalogBucket } from '../../src/aws/bucket.js'
import { lambdaAws } from '../../src/aws/client.js'
import { variablesUnder } from '../../src/aws/secrets.js'
import { awsEnvironment, serveOnLoopback } from '../deploy/loopback.js'

/** An AWS on loopback that gives each reply in turn, and then repeats the last. */
async function awsThat(...replies) {
  const requests = []
  const server = await serveOnLoopback((request, response) => {
    requests.push(request)
    replies[Math.min(requests.length, replies.length) - 1](response, requests)
  })
  onTestFinished(server.close)
  for (const [name, value] of Object.entries(awsEnvironment(server.url))) vi.stubEnv(name, value)
  return { aws: lambdaAws(), requests }
}
const refuses = (status, __type) => (it) => it.writeHead(status).end(JSON.stringify({ __type }))
const answers = (it) => it.end(JSON.stringify({ Parameter: { Value: 'secret' } }))
const read = (aws) => variablesUnder(aws, '/variables')('TOKEN')

describe('a call to AWS', () => {
  it.each([
    ['throttling', refuses(400, 'ThrottlingException')],
    ['a server error', refuses(500, 'InternalServerError')],
    ['a dropped connection', (response) => response.destroy()],
  ])('rides out %s', async (_, fault) => {
    expect(await read((await awsThat(fault, fault, answers)).aws)).toBe('secret')
  })

  it('gives up on throttling that lasts', async () => {
    const { aws, requests } = await awsThat(refuses(400, 'ThrottlingException'))
    await expect(read(aws)).rejects.toThrow('ThrottlingException')
    expect(requests).toHaveLength(5)
  })

  it('names a refusal without its namespace, and does not repeat it', async () => {
    const { aws, requests } = await awsThat(refuses(400, 'com.amazon.coral#AccessDeniedException'))
    await expect(read(aws)).rejects.toThrow('TOKEN: AccessDeniedException.')
    expect(requests).toHaveLength(1)
  })
})

describe('an upload’s time', () => {
  const SECOND = Date.UTC(2027, 0, 1)

  it.each([
    ['the sender’s, within S3’s second', 400, 400],
    ['no later than that second', 60_000, 999],
    ['no earlier than that second', -60_000, 0],
  ])('is %s', async (_, sent, expected) => {
    const { aws } = await awsThat((response, [put]) =>
      response
        .writeHead(200, {
          'last-modified': new Date(SECOND).toUTCString(),
          'x-amz-meta-sent-at': put.headers['x-amz-meta-sent-at'],
        })
        .end(),
    )
    vi.setSystemTime(SECOND + sent)
    onTestFinished(() => void vi.useRealTimers())
    const bucket = catalogBucket(aws, 'catalog')
    await bucket.upload(new Uint8Array(1))
    expect((await bucket.download()).uploadedAt).toEqual(new Date(SECOND + expected))
  })
})
