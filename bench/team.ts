// A gateway for a team: what it adds to a warm call, as a process and on Lambda, and how it bears
// 50 callers. Prints Markdown, and exits with 1 if a caller got what was another's.
//   npm run bench:team -- [minutes of load, default 5]
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { App, Stack } from 'aws-cdk-lib'
import { ToolSearchApi } from '../infra/index.js'
import { inScratchFolder } from '../src/aws/archive.js'
import { messageOf } from '../src/common/errors.js'
import { createFileStore, createKey, createUpstashStore } from '../src/index.js'
import { openDeployment } from '../test/deploy/deployment.js'
import { gatewayEvent } from '../test/deploy/lambda.js'
import { startMoto } from '../test/deploy/moto.js'
import { startUpstash } from '../test/support/redis.js'
import { median, msOf, quantile, range } from './support/numbers.js'
import { BIN } from './support/paths.js'
import { figure, printTable, whole } from './support/report.js'
import { type Server, startServer } from './support/server.js'

const [WARM_UP, CALLS] = [300, 1500]
const CALLERS = 50
const CALL_EVERY_MS = 1000
const minutes = Number(process.argv[2] ?? 5)

const NOTE_SERVER = join(import.meta.dirname, 'programs/note-server.mjs')
const SPEC = { openapi: '3.1.0', paths: { '/ping': { get: { operationId: 'ping' } } } }
const ACCEPT = { accept: 'application/json, text/event-stream' }
const rpc = (name: string, args: object) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name, arguments: args },
})

type Send = (path: string, body: object | undefined) => Promise<string>

/** Each time is taken in turn with a direct request's, and with a `/healthz` that shows the cost of the extra hop. */
async function addedBy(where: string, send: Send, upstream: Server) {
  const swap = { name: 'http0__swap', arguments: { note: 'a note' } }
  const direct = () =>
    upstream.send('/mcp', rpc('swap', swap.arguments), { 'mcp-session-id': 'direct' })
  const cases: [string, () => Promise<string>, () => Promise<string>][] = [
    ['`/v1/tools/call` to MCP', direct, () => send('/v1/tools/call', swap)],
    [
      '`/v1/tools/call` to OpenAPI',
      () => upstream.send('/ping'),
      () => send('/v1/tools/call', { name: 'api__ping' }),
    ],
    ['`/mcp` to MCP', direct, () => send('/mcp', rpc('call_tool', swap))],
  ]
  const rows = []
  for (const [call, alone, through] of cases) {
    const reply = await through()
    if (!/a note|pong/.test(reply)) throw new Error(reply)
    const times: number[][] = [[], [], []]
    for (let i = 0; i < WARM_UP + CALLS; i++)
      for (const [n, work] of [alone, through, () => send('/healthz', undefined)].entries())
        times[n]!.push(await msOf(work))
    const [without, within, hop] = times.map((it) => it.slice(WARM_UP)) as [
      number[],
      number[],
      number[],
    ]
    const added = (share: number) => figure(quantile(within, share) - quantile(without, share))
    rows.push({
      Where: where,
      Call: call,
      'Direct, ms': figure(median(without)),
      'Adds, median': added(0.5),
      'Adds, p95': added(0.95),
      'Of which the hop': figure(median(hop)),
    })
  }
  return rows
}

async function onLambda(folder: string, config: string, upstream: Server) {
  const [moto, upstash] = await Promise.all([startMoto(), startUpstash()])
  const app = new App({ outdir: join(folder, 'cdk.out') })
  new ToolSearchApi(new Stack(app, 'Tools'), 'Api', {
    config,
    upstashParameter: '/upstash',
    run: true,
  })
  const deployment = await openDeployment(app.synth().directory, 'Tools', moto)
  await moto.putParameter('/upstash', JSON.stringify({ url: upstash.url, token: upstash.token }))
  const builder = await deployment.start('Builder')
  await deployment.notify(builder, 'Create').finally(builder.stop)
  const { key } = await createKey(createUpstashStore({ ...upstash, prefix: 'Tools' }), {
    run: true,
  })
  const instance = await deployment.start('Call')
  const send: Send = async (path, body) => {
    const reply = await instance.invoke(
      gatewayEvent(body ? 'POST' : 'GET', path, { key, body, headers: ACCEPT }),
    )
    return reply.isBase64Encoded ? atob(reply.body) : reply.body
  }
  return addedBy('Lambda', send, upstream).finally(() =>
    Promise.all([instance.stop(), moto.close(), upstash.close()]),
  )
}

/** Each caller works with one source for a while. Its notes start with its number, which shows whose a session was. */
async function underLoad(gateway: Server, keys: string[], sources: string[]): Promise<void> {
  const counts = { calls: 0, keptSessions: 0, crossed: 0, failed: 0 }
  const startedAt = Date.now()
  const load = keys.map(async (key, caller) => {
    await sleep((caller * CALL_EVERY_MS) / CALLERS)
    for (let n = 0; Date.now() < startedAt + minutes * 60_000; n++) {
      const note = `${caller} ${n}`
      const name = `${sources[(caller + Math.floor(n / 10)) % sources.length]}__swap`
      const calling = gateway.send(
        '/v1/tools/call',
        { name, arguments: { note } },
        { authorization: `Bearer ${key}` },
      )
      try {
        const { before, now } = JSON.parse(
          JSON.parse((await Promise.all([calling, sleep(CALL_EVERY_MS)]))[0]).content[0].text,
        )
        counts.calls++
        if (before) counts.keptSessions++
        if (now !== note || (before && !before.startsWith(`${caller} `))) counts.crossed++
      } catch (error) {
        if (counts.failed++ === 0) console.error(messageOf(error))
      }
    }
  })
  const ps = (...flags: string[]) =>
    execFileSync('ps', ['-o', 'rss=', ...flags], { encoding: 'utf8' })
      .trim()
      .split(/\s+/)
  const rows = []
  for (let minute = 1; minute <= minutes; minute++) {
    await sleep(startedAt + minute * 60_000 - Date.now())
    const pid = String(gateway.pid)
    rows.push({
      Minute: `${minute}`,
      Calls: whole(counts.calls),
      'In a kept session': whole(counts.keptSessions),
      'Another’s': whole(counts.crossed),
      Failed: whole(counts.failed),
      'Resident MB': whole(Number(ps('-p', pid)[0]) / 1024),
      Processes: `${ps('--ppid', pid).length}`,
    })
  }
  await Promise.all(load)
  printTable(`${CALLERS} callers and ${sources.length} sources`, rows)
  if (counts.crossed + counts.failed > 0) process.exitCode = 1
}

await inScratchFolder(async (folder) => {
  const upstream = await startServer([NOTE_SERVER, '--http'])
  const servers = Object.fromEntries(
    range(10).map((i) =>
      i < 7
        ? [`http${i}`, { url: `${upstream.url}/${i}`, type: 'http' }]
        : [`stdio${i}`, { command: process.execPath, args: [NOTE_SERVER] }],
    ),
  )
  const [config, store] = [join(folder, 'toolsift.yaml'), join(folder, 'store')]
  writeFileSync(join(folder, 'api.json'), JSON.stringify(SPEC))
  writeFileSync(
    config,
    JSON.stringify({ sources: { ...servers, api: { path: 'api.json', baseUrl: upstream.url } } }),
  )
  const keys: string[] = []
  for (const _ of range(CALLERS)) keys.push((await createKey(createFileStore(store))).key)
  const gateway = await startServer([
    BIN,
    'mcp',
    '--config',
    config,
    '--store',
    store,
    '--port',
    '0',
    '--keys',
  ])
  try {
    const send: Send = (path, body) =>
      gateway.send(path, body, { ...ACCEPT, authorization: `Bearer ${keys[0]}` })
    printTable('What a warm call adds', [
      ...(await addedBy('`toolsift mcp`', send, upstream)),
      ...(await onLambda(folder, config, upstream)),
    ])
    // The first key's session now holds a note with no number.
    await send('/v1/tools/call', { name: 'http0__swap', arguments: { note: '0 start' } })
    if (minutes > 0) await underLoad(gateway, keys, Object.keys(servers))
  } finally {
    await Promise.all([gateway.stop(), upstream.stop()])
  }
})
