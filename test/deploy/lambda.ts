import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { json } from 'node:stream/consumers'
import { serveOnLoopback } from './loopback.js'

export interface LambdaOptions {
  /** The function's unpacked code, as at /var/task. */
  code: string
  /** The unpacked layer, as at /opt. */
  layer: string
  env: NodeJS.ProcessEnv
  memorySize: number
  timeoutMs: number
}

/** One instance of a function, run by AWS's own runtime client against a Runtime API on loopback. */
export async function startLambda({ code, layer, env, memorySize, timeoutMs }: LambdaOptions) {
  const queue: { id: string; event: object; deadline: number }[] = []
  const events = new EventEmitter()

  const api = await serveOnLoopback(async (request, response) => {
    const [id, outcome] = request.url!.split('/').slice(-2)
    if (outcome !== 'next') {
      events.emit(id!, outcome, await json(request))
      return response.writeHead(202).end()
    }
    if (queue.length === 0) await once(events, 'queued')
    const next = queue.shift()!
    response.writeHead(200, {
      'Lambda-Runtime-Aws-Request-Id': next.id,
      'Lambda-Runtime-Deadline-Ms': next.deadline,
      'Lambda-Runtime-Invoked-Function-Arn': 'arn:aws:lambda:us-east-1:123456789012:function:test',
      'Content-Type': 'application/json',
    })
    return response.end(JSON.stringify(next.event))
  })

  const startedAt = performance.now()
  const child = spawn('aws-lambda-ric', ['index.handler'], {
    cwd: code,
    env: {
      ...env,
      PATH: process.env.PATH,
      NODE_PATH: join(layer, 'nodejs/node_modules'),
      // As in Lambda.
      NODE_OPTIONS: '--no-experimental-require-module',
      LAMBDA_TASK_ROOT: code,
      _HANDLER: 'index.handler',
      AWS_LAMBDA_RUNTIME_API: new URL(api.url).host,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(memorySize),
      AWS_LAMBDA_FUNCTION_NAME: 'test',
      AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
      AWS_LAMBDA_LOG_GROUP_NAME: 'test',
      AWS_LAMBDA_LOG_STREAM_NAME: 'test',
    },
  })
  const lines: string[] = []
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => lines.push(line))
  }
  const ended = once(child, 'close')

  return {
    pid: child.pid!,
    startedAt,
    /** All that it has logged. */
    lines,
    /** Resolves with the handler's result, or rejects with its error. */
    async invoke(event: object, { withinMs = timeoutMs } = {}) {
      const id = randomUUID()
      queue.push({ id, event, deadline: Date.now() + withinMs })
      events.emit('queued')
      const [outcome, body] = await Promise.race([once(events, id), ended])
      if (outcome === 'response') return body
      throw new Error(body?.errorMessage ?? `The function ended:\n${lines.join('\n')}`)
    },
    async stop() {
      child.kill('SIGKILL')
      await ended
      api.close()
    },
  }
}

/** What an HTTP API sends for its `$default` route, in payload format 2.0. */
export function gatewayEvent(
  method: string,
  target: string,
  { key, body, headers }: { key?: string; body?: object; headers?: object } = {},
) {
  const [path, query = ''] = target.split('?')
  const host = 'abc123.execute-api.us-east-1.amazonaws.com'
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath: path,
    rawQueryString: query,
    headers: {
      host,
      'content-type': 'application/json',
      'x-forwarded-proto': 'https',
      ...(body && { 'content-length': String(Buffer.byteLength(JSON.stringify(body))) }),
      ...(key && { authorization: `Bearer ${key}` }),
      ...headers,
    },
    requestContext: {
      accountId: '123456789012',
      apiId: 'abc123',
      domainName: host,
      domainPrefix: 'abc123',
      http: { method, path, protocol: 'HTTP/1.1', sourceIp: '192.0.2.1', userAgent: 'curl' },
      requestId: randomUUID(),
      routeKey: '$default',
      stage: '$default',
      timeEpoch: Date.now(),
    },
    body: body && JSON.stringify(body),
    isBase64Encoded: false,
  }
}

export type Lambda = Awaited<ReturnType<typeof startLambda>>
