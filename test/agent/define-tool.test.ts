import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import * as z from 'zod'
import * as mini from 'zod/mini'
import { createToolbox, defineTool, exportCatalog } from '../../src/agent/index.js'
import { folderWith } from '../support/files.js'
import { searchOver } from '../support/search.js'
import { SHOP_TOOLS } from './shop.js'

const echo = (rest) => defineTool({ name: 'echo', description: 'Echo.', run: (it) => it, ...rest })

describe('defineTool', () => {
  it('shows the model the input schema, and gives run the parsed output', async () => {
    const tool = echo({
      input: z.object({ day: z.string().transform(Number), n: z.number().default(1) }),
    })
    expect(tool.inputSchema).toEqual({
      type: 'object',
      properties: { day: { type: 'string' }, n: { type: 'number', default: 1 } },
      required: ['day'],
    })
    expect(await tool.invoke({ day: '7' })).toEqual({ day: 7, n: 1 })
  })

  it('checks plain JSON Schema, which may be frozen', async () => {
    const tool = echo({ input: Object.freeze({ type: 'object', required: ['id'] }) })
    expect(await tool.invoke({ id: 1 })).toEqual({ id: 1 })
    await expect(tool.invoke({})).rejects.toThrow('required property "id"')
  })

  it('takes a Standard Schema that cannot describe itself, given inputSchema', async () => {
    const input = mini.object({ to: mini.object({ id: mini.number() }) })
    expect(() => echo({ input })).toThrow('Give inputSchema beside it')
    const tool = echo({ input, inputSchema: mini.toJSONSchema(input) })
    await expect(tool.invoke({ to: { id: 'x' } })).rejects.toThrow('to.id: ')
  })

  it.each([
    [z.string(), 'must be an object'],
    [z.object({ when: z.date() }), 'cannot be written as JSON Schema'],
    [{ city: z.string() }, 'z.object'],
  ])('names the tool whose input cannot work (%#)', (input, fault) => {
    expect(() => echo({ input })).toThrow(new RegExp(`"echo".*${fault}`))
  })

  it('runs alone with fake services, without approval', async () => {
    const order = SHOP_TOOLS.find(({ name }) => name === 'order_beans')
    expect(await order.invoke({ bags: 1 }, { services: { ran: [] } })).toBe('order 1')
  })
})

describe('exportCatalog', () => {
  const catalog = exportCatalog(SHOP_TOOLS)

  it('gives a file that serves the same tools with the same approvals', async () => {
    const path = join(folderWith({ 'shop.json': catalog }), 'shop.json')
    const fromFile = await searchOver(undefined, { catalog: path })
    const fromCode = await searchOver(SHOP_TOOLS)
    const list = async (search) => (await search.listTools({ detail: 'full' })).tools
    expect(await list(fromFile)).toEqual(await list(fromCode))
  })

  it('in a folder, which renames its tools, is met with the source to set', async () => {
    const search = await searchOver(undefined, { catalog: folderWith({ 'shop.json': catalog }) })
    await expect(createToolbox({ tools: SHOP_TOOLS, search })).rejects.toThrow(
      'give it source: "shop"',
    )
    const tools = SHOP_TOOLS.map((tool) => ({ ...tool, source: 'shop' }))
    expect(await (await createToolbox({ tools, search })).tools()).toHaveLength(tools.length)
  })
})
