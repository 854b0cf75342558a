import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { ROOT } from './paths.js'

/** From the start of a Node process to its first output, which must hold `expected`. */
export async function msToOutput(args: string[], expected: string, env = process.env) {
  const startedAt = performance.now()
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] })
  let ms: number | undefined
  let output = ''
  child.stdout.on('data', (chunk) => {
    ms ??= performance.now() - startedAt
    output += chunk
  })
  const [code] = await once(child, 'close')
  if (code === 0 && output.includes(expected)) return ms!
  throw new Error(`node ${args.join(' ')} ended with ${code}, and printed: ${output}`)
}

interface BareModel {
  /** The model's folder. */
  model: string
  query: string
  /** The path of onnxruntime-node. Default: this project's. */
  runtime?: string
  env?: NodeJS.ProcessEnv
}

/** The floor for any cold start: a script that only loads the model and embeds one query. */
export function bareModelMs({ model, query, runtime = 'onnxruntime-node', env }: BareModel) {
  const script = join(ROOT, 'bench/programs/bare-model.cjs')
  return msToOutput([script, runtime, model, query], 'embedded', env)
}
