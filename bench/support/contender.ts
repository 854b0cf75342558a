import { execSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { locateModel, weightsId } from '../../src/embedding/model.js'
import type { Filter } from '../../src/index.js'
import { KEPT, MINILM, modelFolder, ROOT } from './paths.js'

const PROGRAMS = {
  toolsift: { module: './toolsift.js' },
  'toolsift, token table': { module: './toolsift.js', encoder: 'table' },
  toolpick: { module: '../peers/toolpick.js' },
  Orama: { module: '../peers/orama.js' },
  'plain scan': { module: '../peers/scan.js' },
}

export type System = keyof typeof PROGRAMS
export const SYSTEMS = Object.keys(PROGRAMS) as System[]
export const OURS = SYSTEMS.filter((system) => system.startsWith('toolsift'))
export const PEERS = SYSTEMS.filter((system) => !OURS.includes(system))

const RESULTS = 5
/** Room for a peer to index 100,000 tools. */
const HEAP_MB = 8192

/** The last core that this process may use. Undefined where there is no `taskset`. */
export const CORE = spawnSync('taskset', ['-cp', String(process.pid)], {
  encoding: 'utf8',
}).stdout?.match(/(\d+)\s*$/)?.[1]

export interface Settings {
  /** A JSON Lines file of tools. */
  catalog: string
  /** Where the system keeps its index. */
  folder: string
  /** Takes tools' vectors from earlier runs, where it can. */
  reuseVectors?: boolean
  /** A peer starts from what it saved. toolsift always does. */
  restore?: boolean
  /** toolsift follows the snapshot that `save` published, and reads no catalog. */
  published?: boolean
  /** Leaves loading the model out of `openMs`. */
  loadModelFirst?: boolean
}

export interface Answer {
  names: string[]
  ms: number
  /** The part of `ms` spent tokenising, running the model and pooling. */
  inferenceMs: number
  /** Since the process was started. */
  sinceStartMs: number
}

export interface Contender {
  search(query: string, filter?: Filter): Promise<Answer>
  /** Stores the index, for a later start. */
  save(): Promise<unknown>
  /** How long the index took to open, and memory: after a full collection, and at its most. */
  usage(): Promise<{ openMs: number; residentMb: number; peakMb: number }>
  stop(): Promise<unknown>
}

export function installPeers(): void {
  const cwd = join(ROOT, 'bench/peers')
  if (existsSync(join(cwd, 'node_modules/.package-lock.json'))) return
  execSync('npm ci --ignore-scripts --no-audit --no-fund', { cwd, stdio: ['ignore', 2, 2] })
}

/** Starts a system in a process of its own, on the one core that all of them share. */
export async function startContender(system: System, settings: Settings): Promise<Contender> {
  const given = {
    ...PROGRAMS[system],
    ...settings,
    limit: RESULTS,
    modelFolder: await modelFolder(),
    modelId: weightsId((await locateModel(MINILM)).manifest),
    keptVectors: settings.reuseVectors && join(KEPT, 'vectors'),
  }
  const [command, ...args] = [
    ...(CORE ? ['taskset', '-c', CORE] : []),
    process.execPath,
    '--expose-gc',
    ...(PEERS.includes(system) && !settings.restore ? [`--max-old-space-size=${HEAP_MB}`] : []),
    join(ROOT, 'bench/programs/contender.js'),
    JSON.stringify(given),
  ]
  const startedAt = performance.timeOrigin + performance.now()
  const child = spawn(command!, args, {
    env: { ...process.env, ORT_DISABLE_TELEMETRY: '1' },
    stdio: ['ignore', 2, 2, 'ipc'],
  })
  const ended = once(child, 'exit')

  function ask<Reply>(request: object): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const fail = () => reject(new Error(`${system} stopped without answering.`))
      child.once('exit', fail).once('message', (reply) => {
        child.off('exit', fail)
        resolve(reply as Reply)
      })
      child.send(request, (error) => error && fail())
    })
  }

  return {
    async search(query, filter) {
      const { at, ...answer } = await ask<Answer & { at: number }>({
        command: 'search',
        query,
        filter,
      })
      return { ...answer, sinceStartMs: at - startedAt }
    },
    save: () => ask({ command: 'save' }),
    usage: () => ask({ command: 'usage' }),
    stop() {
      child.kill()
      return ended
    },
  }
}

export async function withContender<Result>(
  system: System,
  settings: Settings,
  work: (contender: Contender) => Promise<Result>,
): Promise<Result> {
  const contender = await startContender(system, settings)
  return work(contender).finally(contender.stop)
}

/** Fills the folder with the system's index, from reused vectors, and gives it no query. */
export function prepareIndex(system: System, settings: Settings): Promise<unknown> {
  return withContender(system, { ...settings, reuseVectors: true }, (it) => it.save())
}
