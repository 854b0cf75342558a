import fc from 'fast-check'
import { describe, expect, it, onTestFinished } from 'vitest'
import { createToolbox } from '../../src/agent/index.js'
import { createUpstream } from '../../src/index.js'
import { eventually } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { changingServer } from '../support/mcp.js'
import { namesOf, searchOver } from '../support/search.js'
import { configOf, gateway, gatewayWithKeys, overHttp, textOf } from './client.js'

const KINDS = {
  reads: { readOnlyHint: true },
  writes: { readOnlyHint: false, destructiveHint: false },
  unsaid: { readOnlyHint: false },
  destroys: { destructiveHint: true },
}
const listed = (name, kind = 'reads', more = {}) => ({
  name,
  description: `Work on the ${name}.`,
  inputSchema: { type: 'object' },
  annotations: KINDS[kind],
  ...more,
})

describe('a tool that turns destructive', () => {
  it('is judged by its live listing, after a notice and after a restart', async () => {
    const server = changingServer([listed('sql')])
    const [config, store] = [configOf({ sources: { db: server.address } }), folderWith()]
    const first = await gateway(config, { store })
    await first.indexed('db__sql')
    expect((await first.callRead('db__sql')).isError).toBeFalsy()

    await server.set([listed('sql', 'destroys'), listed('fresh')])
    expect(textOf(await first.callRead('db__sql'))).toContain('not marked read-only')
    expect(textOf(await first.call('db__sql'))).toContain('confirmation')
    await first.indexed('db__fresh')
    await first.client.close()

    await server.set([listed('fresh', 'unsaid')])
    const second = await gateway(config, { store })
    expect(textOf(await second.call('db__fresh'))).toContain('confirmation')
    expect(server.calls()).toHaveLength(1)
  })

  it('does not run in a toolbox, even if it turns while the call waits in middleware', async () => {
    const server = changingServer([listed('sql')])
    const config = { sources: { db: server.address } }
    const [search, upstream] = [await searchOver([], { config }), await createUpstream({ config })]
    onTestFinished(() => Promise.all([search.close(), upstream.close()]))
    async function turn(_, next) {
      await server.set([listed('sql', 'destroys'), listed('fresh')])
      return next()
    }
    const toolbox = await createToolbox({ search, upstream, middleware: [turn] })
    const call = { id: 'c', name: 'db__sql' }
    expect((await toolbox.run([call])).answers[0].text).toContain('has just changed')
    expect((await toolbox.run([call])).pending).toHaveLength(1)
    expect(server.calls()).toEqual([])
    await eventually(async () =>
      expect(namesOf(await search.search('db__fresh'))).toContain('db__fresh'),
    )
  })
})

describe('callers of a shared gateway', () => {
  async function callers(count, settings = {}, flags = []) {
    const server = changingServer([listed('page')])
    const config = configOf({ sources: { web: { ...server.address, ...settings } } })
    const { url, keys } = await gatewayWithKeys(config, Array(count).fill({}), flags)
    const clients = await Promise.all(keys.map((key) => overHttp(url, { key })))
    await clients[0].indexed('web__page')
    return { server, use: (caller, args) => clients[caller].callRead('web__page', args) }
  }
  const noteIn = (result) => JSON.parse(textOf(result)).note

  it.each([
    [{}, ''],
    [{ shared: true }, 'private'],
  ])('with %j, one reads %j of what another typed', async (settings, seen) => {
    const { use } = await callers(2, settings)
    await use(0, { keep: 'private' })
    expect(noteIn(await use(1))).toBe(seen)
    expect(noteIn(await use(0))).toBe('private')
  })

  it('at the cap, take an idle process’s place or are refused, and never share', async () => {
    const { server, use } = await callers(3, {}, ['--max-processes', '2'])
    for (const caller of [0, 1, 2]) expect(noteIn(await use(caller))).toBe('')
    await use(2, { keep: 'private' })
    expect(noteIn(await use(0))).toBe('')
    expect(server.running()).toHaveLength(2)

    for (const caller of [0, 2]) use(caller, { waitMs: 100_000 }).catch(() => {})
    await eventually(() => expect(server.calls()).toHaveLength(7))
    expect(textOf(await use(1))).toContain('all 2 server processes are busy')
  })
})

it('never runs a call with less confirmation than its listing demands, nor shows a tool outside its scopes', async () => {
  const NAMES = ['anvil', 'barrel', 'candle', 'drum', 'easel']
  const name = fc.constantFrom(...NAMES)
  const kind = fc.constantFrom(...Object.keys(KINDS))
  const step = fc.oneof(
    {
      weight: 3,
      arbitrary: fc.record({ set: name, kind, scopes: fc.constantFrom([], [], ['keeper']) }),
    },
    fc.record({ rename: name, to: name }),
    fc.record({ withdraw: name }),
    fc.record({ spoil: name }),
    fc.record({ isBroken: fc.constantFrom(false, false, true) }),
    fc.constant({ crash: true }),
    {
      weight: 14,
      arbitrary: fc.record({
        call: name,
        caller: fc.nat(1),
        asRead: fc.boolean(),
        approves: fc.boolean(),
      }),
    },
  )
  const EACH_OUTCOME = [
    { set: 'anvil', kind: 'destroys', scopes: [] },
    ...[true, false].flatMap((approves) => [
      { call: 'anvil', caller: 0, approves },
      { call: approves ? 'anvil' : 'drum', caller: 0, asRead: true },
    ]),
  ]
  const outcomes = new Set()

  async function holds(steps) {
    // The config guards `vault` by name, so under any other name it must not reach the guest.
    const tools = new Map([...NAMES, 'vault'].map((it) => [it, listed(it)]))
    const server = changingServer([...tools.values()])
    const config = configOf({
      sources: { s: server.address },
      tools: { s__vault: { scopes: 'keeper' } },
    })
    const { url, keys } = await gatewayWithKeys(config, [{}, { scopes: ['keeper'] }])
    let [answer, wasAsked, isBroken] = [false, false, false]
    function elicit() {
      wasAsked = true
      return { action: 'accept', content: { approve: answer } }
    }
    const clients = await Promise.all(
      keys.map((key) => overHttp(url, { key, revision: 2026, elicit })),
    )
    await clients[1].indexed('s__vault')

    for (const [i, it] of [...EACH_OUTCOME, ...steps].entries()) {
      if (it.call) {
        ;[answer, wasAsked] = [it.approves, false]
        const before = server.calls().length
        await clients[it.caller][it.asRead ? 'callRead' : 'call'](`s__${it.call}`)
        const [ran] = server.calls().slice(before)
        outcomes.add(`${ran ? 'ran' : 'refused'} ${wasAsked ? 'asked' : 'unasked'}`)
        if (!ran) continue
        expect(ran.listed).toHaveLength(1)
        const [{ annotations, scopes = [] }] = ran.listed
        if (it.asRead) expect(annotations.readOnlyHint).toBe(true)
        if (annotations.readOnlyHint !== true && annotations.destructiveHint !== false)
          expect(wasAsked && answer).toBe(true)
        if (it.caller === 0) expect(scopes).toEqual([])
        continue
      }
      if (it.set) tools.set(it.set, listed(it.set, it.kind, { scopes: it.scopes }))
      if (it.spoil)
        tools.set(it.spoil, listed(it.spoil, 'reads', { annotations: { readOnlyHint: 'true' } }))
      if (it.rename && tools.has(it.rename))
        tools.set(it.to, { ...tools.get(it.rename), name: it.to })
      tools.delete(it.rename ?? it.withdraw)
      if (i >= steps.length / 2 && tools.delete('vault')) tools.set('safe', listed('safe'))
      isBroken = it.isBroken ?? isBroken
      await server.set([...tools.values()], { isBroken })
      for (const pid of it.crash ? server.running() : []) process.kill(pid, 'SIGKILL')
      const seen = await clients[0].use('search_tools', {
        query: 'work on a vault or a safe',
        limit: 100,
      })
      expect(textOf(seen)).not.toMatch(/s__(vault|safe)/)
      expect((await clients[0].callRead('s__safe')).isError).toBe(true)
    }
  }

  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 60, maxLength: 80 }), holds), {
    numRuns: 4,
    endOnFailure: true,
  })
  expect([...outcomes].sort()).toEqual([
    'ran asked',
    'ran unasked',
    'refused asked',
    'refused unasked',
  ])
})
