import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { createToolSearch } from '../../src/index.js'
import { serving, toolsift } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import { describeWith } from '../support/optional.js'
import { startUpstash } from '../support/redis.js'
import { model, OFFICE_TOOLS } from '../support/search.js'

function project(env) {
  const cwd = folderWith({ 'tools.json': OFFICE_TOOLS })
  return { cwd, run: (line) => toolsift(line.split(' '), { cwd, env }) }
}

it('builds, previews, lists and rolls back snapshots', async () => {
  const { cwd, run } = project()
  const first = (await run('build -c tools.json --json')).json()
  expect(first).toMatchObject({ tools: 7, embedded: 7 })

  writeFiles(cwd, {
    'tools.json': OFFICE_TOOLS.map((it) => ({
      ...it,
      scopes: it.source === 'weather' ? ['sky'] : [],
    })),
  })
  expect((await run('build -c tools.json --dry-run')).stdout).toContain(
    'narrower: weather__get_forecast now needs the scope "sky"',
  )
  expect((await run('build -c tools.json')).stdout).toMatch(
    /7 tools, 0 embedded.*\n {2}1 changed: weather__get_forecast/,
  )

  expect(await run('rollback')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('wider: weather__get_forecast'),
  })
  expect((await run('rollback --allow-wider')).code).toBe(0)
  expect((await run('snapshots')).stdout).toMatch(new RegExp(`${first.snapshot}.*current`))
  expect((await run('search get_forecast --json')).json().snapshot).toBe(first.snapshot)
})

it('makes a key that a server accepts, and lists it without its secret', async () => {
  const { cwd, run } = project()
  await run('build -c tools.json')
  const key = (
    await run('keys create --name agent --role admin --scopes a,b --rate-limit 60')
  ).stdout.trim()
  const { stdout } = await run('keys list')
  expect(stdout).toMatch(/admin +a,b +- +- +- +60\/min .* agent/)
  expect(stdout).not.toContain(key)

  const { url } = await serving(['--keys'], { cwd })
  const ask = (env, ...more) =>
    toolsift(['search', 'send an email', '--url', url, ...more], { env })
  expect((await ask({ TOOLSIFT_API_KEY: key })).stdout).toContain('mail__send_email')
  expect((await ask({ TOOLSIFT_API_KEY: key }, '--why', 'send_email')).stdout).toContain(
    'ranks 1 of 7',
  )
  expect(await ask({})).toMatchObject({ code: 1, stderr: expect.stringContaining('API key') })
})

it('backs up keys and feedback, and never brings a revoked key back', async () => {
  const { cwd, run } = project()
  await run('build -c tools.json')
  const { id } = (await run('keys create --json')).json()
  await (await createToolSearch({ store: join(cwd, '.toolsift'), model })).feedback({
    query: 'money back',
    tool: 'refund_payment',
  })
  expect((await run('export backup.json')).code).toBe(0)
  expect(await run('export backup.json')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already exists'),
  })

  expect((await run('import backup.json --store other')).stdout).toContain(
    '1 key, 0 profiles and feedback on 1 tool',
  )
  expect((await run('export --store other')).json()).toEqual((await run('export')).json())

  await run(`keys revoke ${id}`)
  await run('feedback reset --all')
  await run('import backup.json')
  expect((await run('keys list --json')).json().keys).toMatchObject([
    { id, revokedAt: expect.any(String) },
  ])
  expect((await run('feedback list')).stdout).toMatch(/billing__refund_payment +1/)
  expect(await run('import tools.json')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('tools.json'),
  })
})

it('restores a store whose record is damaged, with its revoked keys still revoked', async () => {
  const { cwd, run } = project()
  const { id } = (await run('keys create --json')).json()
  await run('export backup.json')
  await run(`keys revoke ${id}`)
  await run('import backup.json --replace')
  expect((await run('keys list')).stdout).toContain('revoked')

  writeFiles(cwd, { '.toolsift/record.bin': '{"vers' })
  expect(await run('keys list')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('import --replace'),
  })
  await run('import backup.json --replace')
  expect((await run('keys list')).stdout).toContain(id)
})

describeWith('redis-server', '--store upstash', () => {
  it('builds and searches from the environment’s database', async () => {
    const { url, token, close } = await startUpstash()
    onTestFinished(close)
    const { run } = project({ UPSTASH_REDIS_REST_URL: url, UPSTASH_REDIS_REST_TOKEN: token })
    const { snapshot } = (await run('build -c tools.json --store upstash --json')).json()
    expect((await run('search refund --store upstash --json')).json().snapshot).toBe(snapshot)
  })
})
