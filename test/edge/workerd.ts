import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { parse } from 'jsonc-parser'

export interface RunningWorker {
  url: string
  pid: number
  /** The DevTools socket, if `inspect` asked for one. */
  inspectorUrl: string
  /** All that the Worker and the runtime have logged. */
  log(): string
  stop(): Promise<void>
}

export const WRANGLER_FILE = join(import.meta.dirname, '../../functions/edge/wrangler.jsonc')
const WORKERD: string = createRequire(import.meta.url)('workerd').default
const MODULES = {
  'worker.js': 'esModule',
  'hooks.js': 'esModule',
  'scan.wasm': 'wasm',
  'token-table.bin': 'data',
}

/** Runs `toolsift worker`, and returns the folder of its modules. */
export function buildWorker(folder: string, ...flags: string[]): string {
  execFileSync(process.execPath, [
    join(import.meta.dirname, '../../dist/bin/toolsift.js'),
    'worker',
    folder,
    ...flags,
  ])
  return join(folder, 'dist')
}

/** Serves a built Worker in workerd, as `wrangler.jsonc` sets it up. It can reach only loopback. */
export async function startWorker(
  folder: string,
  variables: Record<string, string> = {},
  { modules = MODULES as Record<string, string>, inspect = false } = {},
): Promise<RunningWorker> {
  const { compatibility_date: date, vars } = parse(readFileSync(WRANGLER_FILE, 'utf8'))
  const list = (entries: object, field: (name: string, value: string) => string) =>
    Object.entries(entries).map(([name, value]) => `(name = "${name}", ${field(name, value)})`)
  const config = join(folder, `${crypto.randomUUID()}.capnp`)
  writeFileSync(
    config,
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          compatibilityDate = "${date}",
          modules = [${list(modules, (name, type) => `${type} = embed "${name}"`)}],
          bindings = [${list({ ...vars, ...variables }, (_, text) => `text = ${JSON.stringify(text)}`)}],
        )),
        (name = "internet", network = (allow = ["127.0.0.1/32"])),
      ],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
    );`,
  )

  const flags = ['--control-fd=3', ...(inspect ? ['--inspector-addr=127.0.0.1:0'] : [])]
  const child = spawn(WORKERD, ['serve', config, ...flags], {
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  })
  let log = ''
  for (const stream of [child.stdout!, child.stderr!]) stream.on('data', (text) => (log += text))
  const ended = once(child, 'exit')
  const ports = new Map<string, number>()
  for await (const line of createInterface(child.stdio[3] as Readable)) {
    const { event, port } = JSON.parse(line)
    if (ports.set(event, port).size === (inspect ? 2 : 1)) break
  }
  if (!ports.has('listen')) throw await ended.then(() => new Error(`workerd ended:\n${log}`))

  return {
    url: `http://127.0.0.1:${ports.get('listen')}`,
    inspectorUrl: `ws://127.0.0.1:${ports.get('listen-inspector')}/main`,
    pid: child.pid!,
    log: () => log,
    async stop() {
      child.kill('SIGKILL')
      await ended
    },
  }
}
