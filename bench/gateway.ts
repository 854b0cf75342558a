// What the gateway adds to a call: the same client and server, with and without it between them.
// Usage: npm run build && tsx bench/gateway.ts
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { quantile } from './support/numbers.js'

const WARM_UP = 200
const CALLS = 2000
const TARGET_MS = 5
const ROOT = join(import.meta.dirname, '..')

const folder = await mkdtemp(join(tmpdir(), 'toolsift-bench-'))
const config = join(folder, 'mcp.json')
const server = (name: string, ...args: string[]) => ({
  command: process.execPath,
  args: [join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
})
const mcpServers = {
  everything: server('everything'),
  files: server('filesystem', folder),
  memory: server('memory'),
}
await writeFile(config, JSON.stringify({ mcpServers }))

async function connect(address: { command: string; args: string[] }): Promise<Client> {
  const client = new Client({ name: 'bench', version: '1' })
  const env = process.env as Record<string, string>
  await client.connect(new StdioClientTransport({ ...address, env, stderr: 'ignore' }))
  return client
}

async function startGateway(label: string): Promise<Client> {
  const bin = join(ROOT, 'dist/bin/toolsift.js')
  const args = [bin, 'mcp', '--config', config, '--store', join(folder, 'store')]
  const startedAt = performance.now()
  const client = await connect({ command: process.execPath, args })
  const greeted = performance.now() - startedAt
  for (;;) {
    const reply = await client.callTool({ name: 'search_tools', arguments: { query: 'echo' } })
    const text = JSON.stringify(reply)
    if (text.includes('still indexing')) await sleep(50)
    else if (text.includes('everything__echo')) break
    else throw new Error(`The search did not find the tool: ${text}`)
  }
  const searched = performance.now() - startedAt
  console.log(
    `${label}: initialize ${greeted.toFixed(0)} ms, first search ${searched.toFixed(0)} ms`,
  )
  return client
}

async function timed(client: Client, request: Parameters<Client['callTool']>[0]): Promise<number> {
  const startedAt = performance.now()
  const result = await client.callTool(request)
  const ms = performance.now() - startedAt
  if (result.isError) throw new Error(`The call failed: ${JSON.stringify(result)}`)
  return ms
}

await (await startGateway('First start')).close()
const gateway = await startGateway('Later start')
const direct = await connect(mcpServers.everything)
try {
  for (const bytes of [10, 100_000]) {
    const echo = { message: 'x'.repeat(bytes) }
    const proxied = { name: 'call_tool', arguments: { name: 'everything__echo', arguments: echo } }
    const alone: number[] = []
    const through: number[] = []
    // In turn, so that both meet the same load on the machine.
    for (let call = 0; call < WARM_UP + CALLS; call++) {
      alone.push(await timed(direct, { name: 'echo', arguments: echo }))
      through.push(await timed(gateway, proxied))
    }
    for (const share of [0.5, 0.95]) {
      const [without, within] = [alone, through].map((it) => quantile(it.slice(WARM_UP), share))
      console.log(
        `Echo of ${bytes} bytes, p${100 * share}: direct ${without!.toFixed(2)} ms, through the gateway ${within!.toFixed(2)} ms, adds ${(within! - without!).toFixed(2)} ms (target: under ${TARGET_MS})`,
      )
    }
  }
} finally {
  await Promise.all([gateway.close(), direct.close()])
  await rm(folder, { recursive: true, force: true })
}
