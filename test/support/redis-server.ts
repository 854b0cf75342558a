import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export type Reply = string | number | null | Error | Reply[]

export interface RedisServer {
  /** Commands run in the order in which they are sent. */
  send(...args: unknown[]): Promise<Reply>
  close(): Promise<void>
}

/** A real, empty `redis-server` on a socket of its own. */
export async function startRedis(): Promise<RedisServer> {
  const folder = mkdtempSync(join(tmpdir(), 'toolsift-redis-'))
  const path = join(folder, 'socket')
  const server = spawn('redis-server', ['--port', '0', '--unixsocket', path, '--save', ''], {
    cwd: folder,
  })
  const stop = () => {
    server.kill('SIGKILL')
    rmSync(folder, { recursive: true, force: true })
  }
  process.once('exit', stop)
  await new Promise<void>((resolve, reject) => {
    let log = ''
    server.on('error', reject).on('exit', () => reject(new Error(`redis-server ended:\n${log}`)))
    server.stdout.on('data', (text) => {
      log += text
      if (/ready to accept/i.test(log)) resolve()
    })
  })

  const socket = connect(path)
  const waiting: ((reply: Reply) => void)[] = []
  let parts: Buffer[] = []
  socket.on('data', (part: Buffer) => {
    parts.push(part)
    // Every reply ends in a line feed, so a large one is not joined again for each of its parts.
    if (!part.includes('\n')) return
    const unread = Buffer.concat(parts)
    let at = 0
    for (let next = parse(unread, at); next; next = parse(unread, at)) {
      waiting.shift()!(next.reply)
      at = next.end
    }
    parts = [unread.subarray(at)]
  })

  return {
    send(...args) {
      const texts = args.map(String).map((text) => `$${Buffer.byteLength(text)}\r\n${text}\r\n`)
      if (socket.writable) socket.write(`*${args.length}\r\n${texts.join('')}`)
      return new Promise((resolve) => waiting.push(resolve))
    },
    async close() {
      socket.destroy()
      process.off('exit', stop)
      stop()
      await once(server, 'exit')
    },
  }
}

/** One reply in Redis's protocol, or undefined if it has not all arrived. */
function parse(data: Buffer, start: number): { reply: Reply; end: number } | undefined {
  const lineEnd = data.indexOf('\r\n', start)
  if (lineEnd < 0) return undefined
  const type = data.toString('utf8', start, start + 1)
  const line = data.toString('utf8', start + 1, lineEnd)
  const number = Number(line)
  let end = lineEnd + 2
  if (type === '+') return { reply: line, end }
  if (type === '-') return { reply: new Error(line), end }
  if (type === ':') return { reply: number, end }
  if (number < 0) return { reply: null, end }
  if (type === '$') {
    if (data.length < end + number + 2) return undefined
    return { reply: data.toString('utf8', end, end + number), end: end + number + 2 }
  }
  const items: Reply[] = []
  while (items.length < number) {
    const item = parse(data, end)
    if (!item) return undefined
    items.push(item.reply)
    end = item.end
  }
  return { reply: items, end }
}
