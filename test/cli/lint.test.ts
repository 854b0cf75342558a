import { expect, test } from 'vitest'
import { toolsift } from '../support/cli.js'
import { folderWith } from '../support/files.js'

const lint = (tools, ...flags) =>
  toolsift(['lint', '--catalog', 'tools.jsonl', ...flags], {
    cwd: folderWith({ 'tools.jsonl': tools.map((tool) => JSON.stringify(tool)).join('\n') }),
  })

test('the model finds a double and spares its family, and advice alone exits 0', async () => {
  const tools = Object.entries({
    list_invoices: 'List the invoices of a customer.',
    get_invoice: 'Get an invoice of a customer by its id.',
    delete_invoice: 'Delete an invoice of a customer by its id.',
    fetch_invoice: 'Fetch one of a customer’s invoices by id.',
  }).map(([name, description]) => ({ name, description }))
  const { code, json } = await lint(tools, '--json')
  expect(code).toBe(0)
  expect(json()).toMatchObject({
    tools: 4,
    errors: 0,
    advice: 1,
    findings: [
      {
        rule: 'confusable',
        tool: 'fetch_invoice',
        others: ['get_invoice'],
        place: 'tools.jsonl:4:1',
      },
    ],
  })
})

test('an error comes first and exits 1, and long advice is cut unless all is asked for', async () => {
  const bare = Array.from({ length: 12 }, (_, i) => ({ name: `bare_${i}` }))
  const tools = [...bare, { name: 'pay', description: 'Pay.', requires: ['log_in'] }]
  const { code, stdout } = await lint(tools, '--no-confusable')
  expect(code).toBe(1)
  expect(stdout).toMatch(/^tools\.jsonl:13:1: error unknown-requirement: pay\n.*"log_in"/)
  expect(stdout).toContain('2 more of empty-description')
  expect(stdout).toContain('13 tools: 1 error, 12 pieces of advice')
  const all = await lint(tools, '--no-confusable', '--all')
  expect(all.stdout.match(/empty-description/g)).toHaveLength(12)
})

test('without a catalog it is wrong usage', async () => {
  const { code, stderr } = await toolsift(['lint'])
  expect([code, stderr]).toEqual([2, expect.stringContaining('--catalog')])
})
