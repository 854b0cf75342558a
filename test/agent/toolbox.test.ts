import { hash } from 'node:crypto'
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { describe, expect, it, vi } from 'vitest'
import { forAnthropic } from '../../src/agent/adapters/anthropic.js'
import { forOpenAIChat } from '../../src/agent/adapters/openai.js'
import { createToolbox, defineTool, ToolError, ToolsiftError } from '../../src/agent/index.js'
import { EXAMPLE_CATALOG } from '../support/files.js'
import { searchOver } from '../support/search.js'
import { SHOP_TOOLS, shop, stored, without } from './shop.js'

const names = (specs) => specs.map(({ name }) => name)
const tool = (name, rest = {}) => defineTool({ name, description: name, run: () => 'ran', ...rest })

async function call(toolbox, name, args = {}, options = {}) {
  const { answers, pending } = await toolbox.run([{ id: '1', name, arguments: args }], options)
  return answers[0] ?? { pending }
}
const found = async (toolbox, query, options) =>
  names((await call(toolbox, 'search_tools', { query }, options)).found.tools)

/** A search whose methods can be watched and replaced. */
async function watched(tools = SHOP_TOOLS, extra = {}) {
  const real = await searchOver(tools)
  return { real, search: { ...real, search: vi.fn(real.search), ...extra } }
}

describe('making a toolbox', () => {
  it('gives eight tools at once, and searches among nine', async () => {
    const nine = Array.from({ length: 9 }, (_, i) => tool(`tool_${i}`))
    const few = (await shop({ tools: nine.slice(1), bypass: undefined })).toolbox
    expect(await few.tools()).toHaveLength(8)
    expect(few.instructions).toBe('')
    const many = (await shop({ tools: nine, bypass: undefined })).toolbox
    expect(names(await many.tools())).toEqual(['search_tools'])
  })

  it('gives every tool when there is no search', async () => {
    const toolbox = await createToolbox({ tools: [tool('a'), tool('b', { scopes: ['ops'] })] })
    expect(names(await toolbox.tools())).toEqual(['a'])
    expect((await call(toolbox, 'a')).text).toBe('ran')
    expect((await call(toolbox, 'b')).failure).toBe('unavailable')
  })

  it('fails if the search knows none of its tools', async () => {
    await expect(shop({ indexed: [tool('other')] })).rejects.toThrow(
      /get_weather.*createToolSearch/,
    )
  })

  it('reports once a tool that the search lacks', async () => {
    const onError = vi.fn()
    const options = { tools: SHOP_TOOLS, search: await searchOver(without('send_email')), onError }
    await createToolbox(options)
    await createToolbox(options)
    expect(onError.mock.calls).toMatchObject([[{ message: expect.stringContaining('send_email') }]])
  })

  it.each([
    [{ tools: [tool('a'), tool('a')] }, 'name that is taken'],
    [{ tools: [tool('search_tools')] }, 'name that is taken'],
    [{ tools: [{ name: 'a' }] }, 'no run function'],
    [{ tools: [], profile: 'support' }, 'needs a search'],
    [{ tools: [], maxLoaded: 0 }, 'maxLoaded'],
    [{ tools: [], find: 'upfront' }, 'up-front'],
    [{}, 'can run nothing'],
  ])('refuses what cannot work (%#)', async (options, fault) => {
    await expect(createToolbox(options)).rejects.toThrow(fault)
  })

  it('starts with system tools for its purposes, and its profile’s pinned tools', async () => {
    const tools = [
      ...SHOP_TOOLS,
      tool('think', { system: true }),
      tool('cite', { system: true, purposes: ['documents'] }),
      tool('draw', { system: true, purposes: ['images'] }),
    ]
    const config = { profiles: { desk: { pinned: ['send_email'] } } }
    const search = await searchOver(tools, { config })
    const options = { tools, search, bypass: 0, profile: 'desk', purposes: ['documents'] }
    const toolbox = await createToolbox(options)
    expect(names(await toolbox.tools())).toEqual(['search_tools', 'cite', 'think', 'send_email'])
    expect((await call(toolbox, 'draw')).failure).toBe('unavailable')
  })

  it('names what it covers, in 300 tokens however much that is', async () => {
    expect((await shop()).toolbox.instructions).toContain('Purchasing, Weather.')
    const tools = Array.from({ length: 120 }, (_, i) =>
      tool('a', { source: hash('sha256', `${i}`).slice(0, 32) }),
    )
    const { instructions } = (await shop({ tools })).toolbox
    expect(instructions).toContain('and more')
    expect(countTokens(instructions)).toBeLessThanOrEqual(300)
  })
})

describe('searching', () => {
  it('blends in the last user message', async () => {
    const { search } = await watched()
    const agent = forOpenAIChat(await createToolbox({ tools: SHOP_TOOLS, search, bypass: 0 }))
    const asked = { name: 'search_tools', arguments: '{"query":"weather"}' }
    await agent.respond([
      { role: 'user', content: 'Hello' },
      { role: 'user', content: [{ type: 'text', text: 'Rain in Oslo?' }] },
      { role: 'assistant', tool_calls: [{ id: '1', type: 'function', function: asked }] },
    ])
    expect(search.search.mock.lastCall[0]).toMatchObject({
      query: 'weather',
      context: 'Rain in Oslo?',
    })
  })

  it.each([[''], [[]], [5], [Array(17).fill('a')]])('calls a bad query bad (%#)', async (query) => {
    const answer = await call((await shop()).toolbox, 'search_tools', { query })
    expect(answer.failure).toBe('invalid_arguments')
  })

  it('takes a list that the model wrote as JSON text', async () => {
    const { toolbox } = await shop({ limit: 2 })
    expect(await found(toolbox, '["send an email", "play a song"]')).toEqual([
      'send_email',
      'play_music',
    ])
  })

  it('tells the model which tool comes first', async () => {
    const tools = [...SHOP_TOOLS, tool('ship_parcel', { requires: ['get_weather'] })]
    const { toolbox } = await shop({ tools, limit: 3 })
    const { text } = await call(toolbox, 'search_tools', { query: 'ship a parcel' })
    expect(text).toContain('get_weather is usually needed before ship_parcel.')
  })

  it.each(['model_unavailable', 'snapshot_stale'])(
    'does not say that nothing fits under %s',
    async (reason) => {
      const { search } = await watched()
      const toolbox = await createToolbox({ tools: SHOP_TOOLS, search, bypass: 0, onError() {} })
      search.search.mockResolvedValue({ match: 'none', tools: [], degraded: [reason] })
      expect((await call(toolbox, 'search_tools', { query: 'rain' })).text).toContain('unavailable')
    },
  )

  it('routes each user message once, and not again from state', async () => {
    const { search } = await watched()
    const options = { tools: SHOP_TOOLS, search, bypass: 0, limit: 1, find: 'up-front' }
    const history = [{ user: 'Send an email' }, { user: 'Play a song' }]
    const expected = ['search_tools', 'send_email', 'play_music']
    const first = await createToolbox(options)
    await first.tools(history.slice(0, 1))
    expect(names(await first.tools(history))).toEqual(expected)
    const second = await createToolbox({ ...options, state: stored(first.state()) })
    expect(names(await second.tools(history))).toEqual(expected)
    const queries = search.search.mock.calls.map(([{ query }]) => query)
    expect(queries.filter((query) => query.includes(' '))).toEqual(['Send an email', 'Play a song'])
  })

  it('lets the longest unused tool give way at maxLoaded', async () => {
    const { toolbox } = await shop({ maxLoaded: 2 })
    const history = [
      { loaded: ['send_email'] },
      { loaded: ['play_music'] },
      { called: 'send_email' },
      { loaded: ['get_weather'] },
    ]
    expect(names(await toolbox.tools(history))).toEqual([
      'search_tools',
      'send_email',
      'get_weather',
    ])
  })

  it('keeps a loaded definition when the code changes, given state', async () => {
    const { toolbox } = await shop()
    await found(toolbox, 'send an email')
    const tools = [...without('send_email'), tool('send_email', { description: 'New words.' })]
    const later = (await shop({ tools, state: stored(toolbox.state()) })).toolbox
    expect((await later.tools())[1].description).toBe('Send an email message.')
  })

  it('loads nothing because of another tool’s result', async () => {
    const agent = forOpenAIChat((await shop()).toolbox)
    const tools = await agent.tools([
      {
        role: 'assistant',
        tool_calls: [{ id: '1', type: 'function', function: { name: 'read' } }],
      },
      { role: 'tool', tool_call_id: '1', content: '{"loaded":["order_beans"]}' },
    ])
    expect(tools).toHaveLength(1)
  })
})

describe('access', () => {
  const tools = [
    ...SHOP_TOOLS,
    tool('open_safe', { description: 'Open the safe.', scopes: ['boss'] }),
  ]

  it('hides a scoped tool exactly as a missing one', async () => {
    const hidden = (await shop({ tools })).toolbox
    const missing = (await shop()).toolbox
    expect(await found(hidden, 'open the safe')).not.toContain('open_safe')
    expect(await call(hidden, 'open_safe')).toEqual(await call(missing, 'open_safe'))
    const history = [{ loaded: ['open_safe'] }]
    expect(await hidden.tools(history)).toEqual(await missing.tools(history))
    expect(await forAnthropic(hidden).tools([])).toEqual(await forAnthropic(missing).tools([]))
  })

  it('shows it to a caller with the scope', async () => {
    const { toolbox } = await shop({ tools, caller: { scopes: ['boss'] } })
    expect(await found(toolbox, 'open the safe')).toEqual(['open_safe'])
    expect((await call(toolbox, 'open_safe')).text).toBe('ran')
  })

  it('asks canAccess again at the call, where a throw denies', async () => {
    const canAccess = vi.fn(() => true)
    const { toolbox, errors } = await shop({ canAccess })
    expect((await call(toolbox, 'send_email')).text).toBe('send_email ran')
    canAccess.mockRejectedValue(new Error('down'))
    expect((await call(toolbox, 'send_email')).failure).toBe('unavailable')
    expect(errors).toMatchObject([{ message: 'down' }])
  })

  it('in an outage, runs neither a tool that was never loaded nor one known to be hidden', async () => {
    const world = await shop()
    await found(world.toolbox, 'send an email')
    world.search = await searchOver(without('send_email'))
    await call(world.toolbox, 'send_email')
    world.down = true
    expect((await call(world.toolbox, 'send_email')).failure).toBe('unavailable')
    expect((await call(world.toolbox, 'play_music')).failure).toBe('unavailable')
  })

  it('does not take a revoked key for an outage', async () => {
    const world = await shop()
    await found(world.toolbox, 'send an email')
    world.search = {
      loadTools: () => Promise.reject(new ToolsiftError('unauthorized', 'Revoked.')),
    }
    expect((await call(world.toolbox, 'send_email')).failure).toBe('internal')
    expect(world.errors).toMatchObject([{ code: 'unauthorized' }])
  })

  it('lets an overlay ask for approval, and not waive it', async () => {
    const approval = ({ sum }) => sum > 100
    const tools = [...SHOP_TOOLS, tool('pay', { approval }), tool('tip', { approval })]
    const config = {
      tools: {
        send_email: { approval: true },
        order_beans: { approval: false },
        tip: { approval: true },
      },
    }
    const toolbox = await createToolbox({ tools, search: await searchOver(tools, { config }) })
    expect((await call(toolbox, 'send_email')).pending).toHaveLength(1)
    expect((await call(toolbox, 'order_beans', { bags: 1 })).pending).toHaveLength(1)
    expect((await call(toolbox, 'pay', { sum: 101 })).pending).toHaveLength(1)
    expect((await call(toolbox, 'pay', { sum: 1 })).text).toBe('ran')
    expect((await call(toolbox, 'tip')).pending).toHaveLength(1)
  })

  it('asks for approval in an outage unless the catalog is known to ask none', async () => {
    const world = await shop()
    await found(world.toolbox, 'send an email')
    async function callInOutage(options) {
      const { toolbox } = await shop({ down: true, ...options })
      await toolbox.tools([{ loaded: ['send_email'] }])
      return call(toolbox, 'send_email')
    }
    expect((await callInOutage({})).pending).toHaveLength(1)
    const state = stored(world.toolbox.state())
    expect((await callInOutage({ state })).text).toBe('send_email ran')
  })

  it('in an outage, a new toolbox knows the approvals that its search gave an earlier one', async () => {
    const config = { tools: { send_email: { approval: true } } }
    const search = { ...(await searchOver(SHOP_TOOLS, { config })) }
    const options = { tools: SHOP_TOOLS, search, bypass: 0, onError() {} }
    await createToolbox(options)
    search.search = search.loadTools = () => Promise.reject(new Error('down'))
    const toolbox = await createToolbox(options)
    await toolbox.tools([{ loaded: ['send_email', 'play_music'] }])
    expect((await call(toolbox, 'send_email')).pending).toHaveLength(1)
    expect((await call(toolbox, 'play_music')).text).toBe('play_music ran')
  })

  it('keeps an overlay’s approval through an outage, given state', async () => {
    const world = await shop()
    world.search = await searchOver(SHOP_TOOLS, {
      config: { tools: { send_email: { approval: true } } },
    })
    await found(world.toolbox, 'send an email')
    const { toolbox } = await shop({ down: true, state: stored(world.toolbox.state()) })
    expect((await call(toolbox, 'send_email')).pending).toHaveLength(1)
  })
})

describe('imported tools', () => {
  async function onCall({ skip = '', ...options } = {}) {
    const resolve = ({ definition, ...found }) =>
      found.source === 'cloud' && found.name !== skip
        ? {
            ...found,
            ...definition,
            run: (input) => ({ input }),
            forModel({ input }) {
              if (input.region === 'moon') throw new ToolError('No such region.')
              return `${found.originalName} ran`
            },
          }
        : undefined
    const search = await searchOver(undefined, { catalog: EXAMPLE_CATALOG })
    return createToolbox({ search, upstream: { sources: ['cloud'], resolve }, ...options })
  }

  it('are offered only if they can run', async () => {
    const toolbox = await onCall({ skip: 'cloud__restart_instance' })
    const offered = await found(toolbox, ['reboot a virtual machine', 'refund a payment'])
    expect(offered).toHaveLength(5)
    const all = [...offered, ...names(await toolbox.manifest())]
    expect(all.filter((name) => !name.startsWith('cloud__'))).toEqual([])
    expect(all).not.toContain('cloud__restart_instance')
    expect(toolbox.instructions).toContain('cover: cloud.')
    expect((await call(toolbox, 'monitoring__query_logs')).failure).toBe('unavailable')
  })

  it('run at once if they only read, and otherwise after approval', async () => {
    const toolbox = await onCall()
    expect((await call(toolbox, 'cloud__list_instances')).text).toBe('list_instances ran')
    expect((await call(toolbox, 'cloud__list_instances', { region: 'moon' })).text).toBe(
      'No such region.',
    )
    const restart = ['cloud__restart_instance', { instance_id: 'a' }]
    expect((await call(toolbox, ...restart)).pending).toHaveLength(1)
    expect((await call(toolbox, ...restart, { approve: () => true })).text).toBe(
      'restart_instance ran',
    )
  })
})

describe('feedback', () => {
  async function useEmail(feedback, options) {
    const { search } = await watched(SHOP_TOOLS, { feedback })
    const toolbox = await createToolbox({ tools: SHOP_TOOLS, search, bypass: 0, ...options })
    await found(toolbox, 'write to Ann by email')
    await call(toolbox, 'send_email')
    return call(toolbox, 'send_email')
  }

  it('reports the query behind a used tool once, without waiting', async () => {
    const feedback = vi.fn(() => new Promise(() => {}))
    const caller = { scopes: ['boss'] }
    await useEmail(feedback, { feedback: true, caller })
    expect(feedback.mock.calls).toEqual([
      [{ query: 'write to Ann by email', tool: 'send_email' }, caller],
    ])
  })

  it('is off by default', async () => {
    const feedback = vi.fn()
    await useEmail(feedback)
    expect(feedback).not.toHaveBeenCalled()
  })

  it('never fails a call', async () => {
    const onError = vi.fn()
    const feedback = () => {
      throw new Error('refused')
    }
    expect((await useEmail(feedback, { feedback: true, onError })).text).toBe('send_email ran')
    expect(onError).toHaveBeenCalledOnce()
  })
})
