import { afterAll, beforeAll, expect, it, vi } from 'vitest'
import { lambdaAws } from '../../src/aws/client.js'
import { readUpstashAccess, variablesUnder } from '../../src/aws/secrets.js'
import { readStack } from '../../src/cli/stack.js'
import { type Moto, startMoto } from '../deploy/moto.js'
import { describeWith } from '../support/optional.js'

describeWith('moto_server', 'secrets in SSM', () => {
  let moto: Moto
  beforeAll(async () => {
    moto = await startMoto()
    for (const [name, value] of Object.entries(moto.env)) vi.stubEnv(name, value)
  })
  afterAll(() => moto.close())

  const access = (upstashParameter) =>
    readUpstashAccess(lambdaAws(), { upstashParameter, keyPrefix: 'Tools' })

  it('finds a deployed stack’s address and store by its name', async () => {
    await moto.putParameter('/db', '{"url": "https://db.example.com", "token": "t0ken\\n"}\n')
    const settings = { url: 'https://api', bucket: 'b', upstashParameter: '/db', keyPrefix: 'T' }
    await moto.createStack('Tools', { ToolsiftSettings: { Value: JSON.stringify(settings) } })
    expect(await readStack('Tools')).toEqual({
      url: 'https://api',
      bucket: 'b',
      upstash: { url: 'https://db.example.com', token: 't0ken', prefix: 'T' },
    })
  })

  it('says when a stack is missing, or is not ours', async () => {
    await moto.createStack('Other', {})
    await expect(readStack('Other')).rejects.toThrow('holds no ToolSearchApi')
    await expect(readStack('Nothing')).rejects.toThrow(/stack Nothing in us-east-1.*does not exist/)
  })

  it('names a missing parameter', async () => {
    await expect(access('/missing')).rejects.toThrow('/missing does not exist in this region')
  })

  it.each(['s3cret', '{"token": "s3cret"}', '{"url": "rediss://:s3cret@db", "token": "s3cret"}'])(
    'gives the right shape, and never the value, when the parameter holds %s',
    async (value) => {
      await moto.putParameter('/wrong', value)
      const error = await access('/wrong').catch((it) => it)
      expect(error.message).toContain('It must hold {"url"')
      expect(`${error.message} ${error.cause}`).not.toContain('s3cret')
    },
  )

  it('resolves variables from their own path, and from nowhere else', async () => {
    await moto.putParameter('/team/variables/TOKEN', 'mine')
    await moto.putParameter('/team/other', 'theirs')
    const variables = variablesUnder(lambdaAws(), '/team/variables')
    expect(await variables('TOKEN')).toBe('mine')
    for (const name of ['AWS_SECRET_ACCESS_KEY', '../other', 'TOKEN:1'])
      expect(await variables(name)).toBeUndefined()
  })
})
