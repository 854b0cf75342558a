import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { deserializeMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client'
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio'
import spawn from 'cross-spawn'
import { onExit } from 'signal-exit'
import { endsWithin } from '../../common/deadline.js'
import { hasCode } from '../../common/errors.js'
import type { CommandAddress } from '../resolve.js'
import { inheritedEnv } from '../resolve.js'
import { redactor } from '../secrets.js'
import { lineReader, tagText, untagText } from './wire.js'

/** How long a server gets to end by itself, and again after it is asked to. */
const GRACE_MS = 500
const STDERR_KEPT = 64 * 1024
const STDERR_SHOWN = 300
const IS_WINDOWS = process.platform === 'win32'

export interface ProcessTransport extends Transport {
  /** If the server has ended, its exit code and its last error line. */
  exitMessage(): string | undefined
}

/**
 * MCP over a child's stdio. The SDK's transport signals only the process that it started, which
 * leaves the real server running behind `npx`, `uvx` or a shell. This one ends the whole group.
 */
export function processTransport(address: CommandAddress): ProcessTransport {
  const { command, args = [], env, cwd, secrets = new Map() } = address
  const readLines = lineReader()
  let child: ChildProcess | undefined
  let exited: Promise<unknown>
  let stderr = ''

  const transport: ProcessTransport = {
    async start() {
      if (cwd && !existsSync(cwd)) throw new Error(`its working folder ${cwd} does not exist`)
      const started = spawn(command, args, {
        cwd,
        env: { ...getDefaultEnvironment(), ...inheritedEnv(), ...env },
        detached: !IS_WINDOWS,
        windowsHide: true,
      })
      child = started
      const forget = onExit(() => signalGroup(started, 'SIGKILL'))
      exited = new Promise((resolve) => started.once('exit', resolve).once('error', resolve))
      exited.then(() => {
        signalGroup(started, 'SIGKILL')
        forget()
      })
      started.once('close', () => transport.onclose?.())
      started.stdin?.on('error', (error) => transport.onerror?.(error))
      started.stdout?.on('data', receive)
      started.stderr?.setEncoding('utf8').on('data', (text) => {
        stderr = (stderr + text).slice(-STDERR_KEPT)
      })
      await once(started, 'spawn').catch((error: unknown) => {
        throw hasCode(error, 'ENOENT') ? new Error(`the command "${command}" was not found`) : error
      })
    },

    async send(message) {
      child?.stdin?.write(untagText(serializeMessage(message)))
    },

    async close() {
      if (!child) return
      child.stdin?.end()
      for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
        if (!(await endsWithin(GRACE_MS, exited))) signalGroup(child, signal)
      }
      await exited
      // A daemon that left the group may still hold the pipes, which would keep this process alive.
      child.stdout?.destroy()
      child.stderr?.destroy()
    },

    exitMessage() {
      const ending = child?.pid && (child.signalCode ?? child.exitCode)
      if (ending === undefined || ending === null) return undefined
      const lines = redactor(secrets)(stderr).trim().split('\n')
      const said = lines.findLast((line) => /^\S*error\b/i.test(line)) ?? lines.at(-1)
      return `it exited with ${ending}${said ? `: ${said.slice(0, STDERR_SHOWN)}` : ''}`
    },
  }

  function receive(chunk: Buffer): void {
    let lines: string[] = []
    try {
      lines = readLines(chunk)
    } catch (error) {
      stderr = String(error)
      signalGroup(child!, 'SIGKILL')
    }
    for (const line of lines) {
      try {
        if (line.trim()) transport.onmessage?.(deserializeMessage(tagText(line)))
      } catch (error) {
        // Servers log to stdout by mistake. The lines after such a line still count.
        transport.onerror?.(error as Error)
      }
    }
  }

  return transport
}

function signalGroup({ pid, exitCode }: ChildProcess, signal: NodeJS.Signals): void {
  if (pid === undefined) return
  try {
    if (!IS_WINDOWS) process.kill(-pid, signal)
    else if (exitCode === null) spawn.sync('taskkill', ['/pid', String(pid), '/t', '/f'])
  } catch {
    // The group has already ended.
  }
}
