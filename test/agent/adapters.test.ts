import { describe, expect, it } from 'vitest'
import { startProvider } from '../support/provider.js'
import { searchOver } from '../support/search.js'
import { FIXED, GROWING } from './drivers.js'
import { find, SHOP_TOOLS, shop, stored, without } from './shop.js'

const user = (content) => ({ role: 'user', content })
const WEATHER = { get_weather: { city: 'Oslo' } }

function expectStableTools({ requests }, fixed) {
  const lists = requests.map(({ body }) => body.tools.map((tool) => JSON.stringify(tool)))
  lists.slice(1).forEach((list, i) => {
    expect(fixed ? list : list.slice(0, lists[i].length)).toEqual(lists[i])
  })
}

describe.each(Object.entries({ ...FIXED, ...GROWING }))('%s', (name, run) => {
  const fixed = name in FIXED

  async function afterWeather(options = {}) {
    const provider = await startProvider([find('weather forecast'), WEATHER, 'Drizzle.'])
    const world = await shop(options)
    const messages = [user('Will it rain in Oslo?')]
    await run(provider, world.toolbox, messages)
    const goOn = async (toolbox, text, ...moves) => {
      provider.script.push(...moves)
      messages.push(user(text))
      await run(provider, toolbox, stored(messages))
      return provider.requests.at(-1)
    }
    return { provider, world, messages, goOn }
  }

  async function pausedOrder() {
    const calls = { print_label: { id: 7 }, order_beans: { bags: 2 } }
    const script = [find(['order coffee beans', 'print a shipping label']), calls, 'Done.']
    const provider = await startProvider(script)
    const first = await shop({ limit: 2 })
    const messages = [user('Order beans and print the label.')]
    const pending = stored(await run(provider, first.toolbox, messages))
    return { provider, first, pending, messages: stored(messages), second: await shop() }
  }

  it('searches, loads, calls and answers, and a new process keeps the same definitions', async () => {
    const { provider, goOn } = await afterWeather()
    expect(provider.requests.map(({ visible }) => visible)).toEqual([
      ['search_tools'],
      ['search_tools', 'get_weather'],
      ['search_tools', 'get_weather'],
    ])
    expect(provider.requests[2].text).toContain('drizzle')

    const moves = [
      find('print a label'),
      find('print a label'),
      { print_label: { id: 1 }, ...WEATHER },
    ]
    const last = await goOn((await shop()).toolbox, 'Print a label.', ...moves, 'Printed.')
    expect(last.visible).toEqual(['search_tools', 'get_weather', 'print_label'])
    expect(last.text).toContain('label 1')
    expectStableTools(provider, fixed)
  })

  it('routes up front, and can still search', async () => {
    const provider = await startProvider([
      WEATHER,
      find('send an email'),
      { send_email: {} },
      'Sent.',
    ])
    const { toolbox } = await shop({ find: 'up-front' })
    await run(provider, toolbox, [user('What is the weather forecast in Oslo?')])
    expect(provider.requests[0].visible).toEqual(['search_tools', 'get_weather'])
    expect(provider.requests[3].text).toContain('send_email ran')
    expectStableTools(provider, fixed)
  })

  it('gives a few tools all at once', async () => {
    const provider = await startProvider([WEATHER, 'Drizzle.'])
    await run(provider, (await shop({ bypass: 8 })).toolbox, [user('Rain?')])
    expect(provider.requests[0].visible).toHaveLength(SHOP_TOOLS.length)
    expect(provider.requests[0].visible).not.toContain('search_tools')
  })

  it('says when nothing fits, and when arguments are wrong', async () => {
    const { world, goOn } = await afterWeather()
    const moves = [find('rotate database credentials'), { get_weather: { city: 5 } }, 'Sorry.']
    const { text } = await goOn(world.toolbox, 'Rotate the database credentials.', ...moves)
    expect(text).toContain('No tool fits')
    expect(text).toContain('city: Invalid input')
  })

  it('pauses for approval, and resumes in a new toolbox with each call run once', async () => {
    const { provider, first, second, pending, messages } = await pausedOrder()
    expect(pending).toMatchObject([{ tool: 'order_beans', arguments: { bags: 2 } }])
    expect(first.ran).not.toContainEqual({ bags: 2 })

    await run(provider, second.toolbox, messages, [{ ...pending[0], approved: true }])
    expect([...first.ran, ...second.ran]).toEqual([{ id: 7 }, { bags: 2 }])
    expect(provider.script).toEqual([])
  })

  it('goes on without a call that was rejected', async () => {
    const { provider, second, pending, messages } = await pausedOrder()
    await run(provider, second.toolbox, messages, [{ ...pending[0], approved: false }])
    expect(second.ran).not.toContainEqual({ bags: 2 })
    expect(provider.requests.at(-1).text).toMatch(/did not approve|denied/)
  })

  it('does not run arguments that changed after the approval', async () => {
    const { provider, second, pending, messages } = await pausedOrder()
    const edited = JSON.parse(JSON.stringify(messages).replace(/(bags\\?":)2/g, '$1200'))
    const resumed = run(provider, second.toolbox, edited, [{ ...pending[0], approved: true }])
    if (name.startsWith('AI SDK')) await expect(resumed).rejects.toThrow()
    else expect(await resumed).toMatchObject([{ arguments: { bags: 200 } }])
    expect(second.ran).toEqual([])
  })

  it('goes on when a call whose arguments changed is rejected', async () => {
    const { provider, second, pending, messages } = await pausedOrder()
    const edited = JSON.parse(JSON.stringify(messages).replace(/(bags\\?":)2/g, '$1200'))
    const isAiSdk = name.startsWith('AI SDK')
    const [asked] = isAiSdk ? pending : await run(provider, second.toolbox, edited, pending)
    await run(provider, second.toolbox, edited, [{ ...asked, approved: false }])
    expect(second.ran).not.toContainEqual({ bags: 200 })
    expect(provider.script).toEqual([])
  })

  it('refuses a loaded tool that was deleted, and replays its definition', async () => {
    const { provider, world, goOn } = await afterWeather()
    world.search = await searchOver(without('get_weather'))
    const { text } = await goOn(world.toolbox, 'And now?', WEATHER, 'It is gone.')
    expect(text).toContain('No tool named get_weather')
    expectStableTools(provider, fixed)
  })

  it('resumes in a new process that never knew a deleted tool', async () => {
    const { goOn } = await afterWeather()
    const { toolbox } = await shop({ tools: without('get_weather') })
    const { text } = await goOn(toolbox, 'And now?', WEATHER, 'It is gone.')
    expect(text).toContain('No tool named get_weather')
  })

  it('keeps loaded tools working in an outage, which it does not call "no match"', async () => {
    const { world, goOn } = await afterWeather()
    const { toolbox } = await shop({ down: true, state: stored(world.toolbox.state()) })
    const moves = [find('send an email'), { get_weather: { city: 'Bergen' } }, 'Drizzle.']
    const { text } = await goOn(toolbox, 'And further west?', ...moves)
    expect(text).toContain('Tool search is unavailable')
    expect(text).not.toContain('No tool fits')
    expect(text).toMatch(/Bergen\\",\\"sky/)
  })

  it('carries loaded tools past trimmed history', async () => {
    const { provider, world } = await afterWeather()
    const { toolbox } = await shop({ state: stored(world.toolbox.state()) })
    provider.script.push(WEATHER, 'Drizzle.')
    await run(provider, toolbox, [user('And now?')])
    expect(provider.requests.at(-1).visible).toEqual(['search_tools', 'get_weather'])
  })

  it('starts another conversation with nothing loaded', async () => {
    const { provider, world } = await afterWeather()
    provider.script.push('Hello.')
    await run(provider, world.toolbox, [user('Hello.')])
    expect(provider.requests.at(-1).visible).toEqual(['search_tools'])
  })
})

describe('the stand-in provider', () => {
  const tool = (name, rest = {}) => ({ name, input_schema: { type: 'object' }, ...rest })
  const reference = { type: 'tool_reference', tool_name: 'b' }
  const answering = (...content) => [
    { role: 'assistant', content: [{ type: 'tool_use', id: '1' }] },
    user([{ type: 'tool_result', tool_use_id: '1', content }]),
  ]
  const both = [tool('a'), tool('b', { defer_loading: true })]

  it.each([
    ['bad tool name', [tool('a b')], []],
    ['not a deferred tool', [tool('a')], answering(reference)],
    ['text beside references', both, answering(reference, { type: 'text', text: 'x' })],
    ['anyOf is not allowed', [tool('a', { input_schema: { type: 'object', anyOf: [] } })], []],
  ])('refuses: %s', async (fault, tools, messages) => {
    const { url } = await startProvider(['Hello.'])
    const body = JSON.stringify({ tools, messages })
    const response = await fetch(`${url}/v1/messages`, { method: 'POST', body })
    expect((await response.json()).error.message).toContain(fault)
  })
})
