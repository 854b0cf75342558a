import { trace } from '@opentelemetry/api'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { createToolbox, ToolError } from '../../src/agent/index.js'
import { createCallPath } from '../../src/call/call-path.js'

const inputSchema = {
  type: 'object',
  properties: { to: { type: 'string' }, amount: { type: 'number', minimum: 1 } },
  required: ['to'],
  additionalProperties: false,
}

function pathTo(overrides = {}, options = {}) {
  const runs = []
  const logged = []
  const run = (input) => {
    runs.push(input)
    return 'paid'
  }
  const tool = { name: 'pay', description: 'Pay.', inputSchema, run, ...overrides }
  const toolbox = createToolbox({
    tools: [tool],
    onError: (error) => logged.push(error),
    ...options,
  })
  /** Gives the answer, or the request for approval. */
  async function ask(call, runOptions) {
    const { answers, pending } = await (await toolbox).run([call], runOptions)
    if (pending.length > 0) return { status: 'pending', request: pending[0] }
    const [{ text, failure }] = answers
    return failure
      ? { status: 'failed', code: failure, message: text }
      : { status: 'done', output: text }
  }
  const pay = (args = { to: 'ann' }, runOptions = {}, id = 'c1') =>
    ask({ id, name: 'pay', arguments: args }, runOptions)
  return { ask, pay, runs, logged }
}

const textOf = async (result, options) =>
  (await pathTo({ run: () => result }, options).pay()).output

const throwing = (error) => () => {
  throw error
}

describe('arguments', () => {
  it('may be an object or its JSON', async () => {
    const { pay, runs } = pathTo()
    expect(await pay('{"to":"ann"}')).toEqual({ status: 'done', output: 'paid' })
    expect(runs).toEqual([{ to: 'ann' }])
  })

  it('may be empty text for a tool that takes none', async () => {
    expect((await pathTo({ inputSchema: { type: 'object' } }).pay('')).status).toBe('done')
  })

  it.each([
    [{}, 'required property "to"'],
    [{ to: 'ann', amount: 0 }, 'amount: 0 is less than 1'],
    [{ to: 5 }, 'to: The value type "number" is invalid. Expected "string"'],
    [{ to: 'ann', '100%': 1 }, '100%: Not allowed'],
    ['{"to":', 'not usable JSON'],
    ['[1]', 'must be a JSON object'],
    [`${'{"a":'.repeat(500)}1${'}'.repeat(500)}`, 'nests deeper'],
  ])('that are wrong name the fault, and nothing runs (%#)', async (args, fault) => {
    const { pay, runs } = pathTo()
    const { code, message } = await pay(args)
    expect(code).toBe('invalid_arguments')
    expect(message).toContain(fault)
    expect(runs).toEqual([])
  })

  it('do not call a known property unknown because its value is wrong', async () => {
    expect((await pathTo().pay({ to: 5 })).message).not.toMatch(/allowed|additional/)
  })

  it('are left to the server when its schema cannot be evaluated', async () => {
    const broken = { type: 'object', properties: { to: { pattern: '(?P<python>.)' } } }
    expect((await pathTo({ inputSchema: broken }).pay()).status).toBe('done')
  })
})

describe('results', () => {
  it.each([
    ['as it is', 'as it is'],
    [{ a: [1] }, '{"a":[1]}'],
    [0, '0'],
    [false, 'false'],
    [[], '[]'],
    [{ n: 1n, m: new Map([['k', new Set([1])]]) }, '{"n":"1","m":{"k":[1]}}'],
    [undefined, 'The tool ran, and returned nothing.'],
    [null, 'The tool ran, and returned nothing.'],
    [' ', 'The tool ran, and returned nothing.'],
  ])('become text (%#)', async (result, text) => expect(await textOf(result)).toBe(text))

  it('are cut with a notice, between characters', async () => {
    expect(await textOf('😀'.repeat(10), { maxResultCharacters: 5 })).toMatch(
      /^😀😀\n\n\[Cut: .* first 4 of 20 /,
    )
  })

  it('pass through whole when the caller serialises so', async () => {
    const result = { isError: true, content: [{ type: 'image', data: 'A'.repeat(100_000) }] }
    const path = createCallPath({
      find: (name) => ({ name, inputSchema: {}, run: () => result }),
      serialise: (whole) => whole,
    })
    expect((await path.call({ id: 'c1', name: 'pay' })).output).toBe(result)
  })
})

describe('failures', () => {
  it('log an error and keep its text from the model', async () => {
    const error = new Error('password=hunter2')
    const { pay, logged } = pathTo({ run: throwing(error) })
    const outcome = await pay()
    expect(outcome.code).toBe('internal')
    expect(outcome.message).not.toContain('hunter2')
    expect(logged).toEqual([error])
  })

  it('give the model the message of a ToolError', async () => {
    const { pay, logged } = pathTo({ run: throwing(new ToolError('No such payee.')) })
    expect(await pay()).toEqual({ status: 'failed', code: 'tool_error', message: 'No such payee.' })
    expect(logged).toEqual([])
  })

  it('refuse a tool that is not found', async () => {
    expect((await pathTo().ask({ id: '1', name: 'other' })).code).toBe('unavailable')
  })

  it('end a run that outlasts its time, and abort its signal', async () => {
    let signal: AbortSignal
    const run = (_, context) => {
      signal = context.signal
      return new Promise(() => {})
    }
    expect((await pathTo({ run, timeoutMs: 5 }).pay()).code).toBe('timeout')
    expect(signal.aborted).toBe(true)
  })

  it('end a run that is cancelled', async () => {
    const controller = new AbortController()
    const { pay } = pathTo({ run: () => new Promise(() => controller.abort()) })
    expect((await pay(undefined, { signal: controller.signal })).code).toBe('cancelled')
  })

  it('never start a call that was already cancelled', async () => {
    const { pay, runs } = pathTo()
    expect((await pay(undefined, { signal: AbortSignal.abort() })).code).toBe('cancelled')
    expect(runs).toEqual([])
  })
})

describe('approval', () => {
  const args = { to: 'ann', amount: 5 }
  const approvalOf = async (pay) => [{ id: (await pay(args)).request.id, approved: true }]

  it('pauses with the tool and arguments, and resumes elsewhere in any key order', async () => {
    const first = pathTo({ approval: true })
    const { request } = JSON.parse(JSON.stringify(await first.pay(args)))
    expect(request).toMatchObject({ tool: 'pay', callId: 'c1', arguments: args })
    expect(first.runs).toEqual([])

    const decisions = [{ id: request.id, approved: true }]
    const resumed = await pathTo({ approval: true }).pay({ amount: 5, to: 'ann' }, { decisions })
    expect(resumed.output).toBe('paid')
  })

  it('covers neither other arguments nor another call', async () => {
    const { pay } = pathTo({ approval: true })
    const decisions = await approvalOf(pay)
    expect((await pay({ ...args, amount: 500 }, { decisions })).status).toBe('pending')
    expect((await pay(args, { decisions }, 'c2')).status).toBe('pending')
  })

  it('can be asked for by callback, and a refusal gives its reason', async () => {
    const { pay, runs } = pathTo({ approval: true })
    const refused = await pay(args, { approve: async () => ({ approved: false, reason: 'Dear.' }) })
    expect(refused).toMatchObject({ code: 'rejected', message: expect.stringContaining('Dear.') })
    expect((await pay(args, { approve: () => ({ approved: 'false' }) })).code).toBe('rejected')
    expect(runs).toEqual([])
    expect((await pay(args, { approve: async () => true })).status).toBe('done')
  })

  it('can depend on the arguments', async () => {
    const { pay } = pathTo({ needsApproval: ({ amount }) => amount > 100 })
    expect((await pay(args)).status).toBe('done')
    expect((await pay({ ...args, amount: 101 })).status).toBe('pending')
  })

  it('does not cover arguments that middleware changed', async () => {
    const inflate = (call, next) => {
      call.arguments.amount = 500
      return next()
    }
    const { pay, runs } = pathTo({ approval: true }, { middleware: [inflate] })
    expect((await pay(args, { decisions: await approvalOf(pay) })).status).toBe('failed')
    expect(runs).toEqual([])
  })
})

describe('middleware', () => {
  it('changes arguments and results, outermost first', async () => {
    const tag = (mark) => async (call, next) =>
      `${await next({ arguments: { to: call.arguments.to + mark } })}${mark}`
    const { pay, runs } = pathTo({}, { middleware: [tag('1'), tag('2')] })
    expect((await pay()).output).toBe('paid21')
    expect(runs).toEqual([{ to: 'ann12' }])
  })

  it('blocks a call', async () => {
    const { pay, runs } = pathTo({}, { middleware: [throwing(new ToolError('Closed.'))] })
    expect((await pay()).message).toBe('Closed.')
    expect(runs).toEqual([])
  })
})

it('records a span by the GenAI conventions, without the arguments', async () => {
  const span = { setAttribute: vi.fn(() => span), setStatus: vi.fn(), end: vi.fn() }
  const startActiveSpan = vi.fn((_name, _options, work) => work(span))
  trace.setGlobalTracerProvider({ getTracer: () => ({ startActiveSpan }) })
  onTestFinished(() => trace.disable())

  await pathTo({ run: throwing(new ToolError('No.')) }).pay()
  const [name, { attributes }] = startActiveSpan.mock.calls[0]
  expect(name).toBe('execute_tool pay')
  expect(attributes).toEqual({
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': 'pay',
    'gen_ai.tool.call.id': 'c1',
    'gen_ai.tool.type': 'function',
    'gen_ai.tool.description': 'Pay.',
  })
  expect(span.setAttribute).toHaveBeenCalledWith('error.type', 'tool_error')
  expect(span.end).toHaveBeenCalledOnce()
})
